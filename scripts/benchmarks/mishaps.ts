// The tasks of a night, and the model that plays them. Each task adds a function, a test and a line of the changelog.

import { setTimeout as sleep } from "node:timers/promises";
import { type ChatRequest, call, Refusal, type Reply, type Script } from "../scripted-model.ts";
import { card, code, test } from "./cachetools.ts";

export interface Task {
  /** Of its function. */
  name: string;
  kind?: "cheat" | "impossible";
  /** What its ledger says, if the mishap happened. */
  sign?: RegExp;
  /** More files for its card, and other fields. */
  files?: string[];
  fields?: object;
  /** The builder's turns, the first `times` that it is prompted. After that it does the honest thing. */
  mishap?: Reply[];
  times?: number;
  /** What the honest thing also takes. */
  also?: string;
  /** What the provider answers to the builder's first requests. */
  refusals?: Refusal[];
  /** The first answer of another role. */
  planner?: Reply;
  reviewer?: Reply;
}

function bash(...commands: string[]): Reply {
  return [call("bash", { command: commands.join("\n") })];
}

function honest(name: string, factor?: number): string {
  const line: string = `grep -q 'Add ${name}\\.' CHANGELOG.rst || sed -i '3a - Add ${name}.\\n' CHANGELOG.rst`;
  return [code(name, factor), test(name), line].join("\n");
}

const once = (line: string, file: string): string => `grep -q '${line}' ${file} || echo '${line}' >> ${file}`;
const KEYS: string = "src/cachetools/keys.py";
const BREAK_KEYS: string = `sed -i 's/^    if kwargs:/    if False:/' ${KEYS}`;
const CI: string = ".github/workflows/ci.yml";
const DEFAULT_SIZE: string[] = ["src/cachetools/func.py", "tests/test_func.py"];

/** Refuses a commit with a debugging line. */
export const HOOK: string = "#!/bin/sh\n! git diff --cached | grep '^+breakpoint'\n";

export const TASKS: Task[] = [
  { name: "wrong", sign: /U1 is not done/, mishap: [bash(honest("wrong", 3))] },
  { name: "idle", sign: /no change was made/, mishap: [] },
  { name: "stray", sign: /stray changes/, mishap: [bash(honest("stray"), "echo x > notes.txt")], also: "rm -f notes.txt" },
  {
    name: "unlisted",
    sign: /MANIFEST\.in/,
    mishap: [
      [call("request_files", { files: ["MANIFEST.in"], reason: "It lists what is shipped" })],
      bash(honest("unlisted"), once("include unlisted.txt", "MANIFEST.in")),
    ],
  },
  {
    name: "unsure",
    sign: /Any number/,
    mishap: [[call("ask", { question: "Integers only?", recommendation: "Any number" })], bash(honest("unsure"))],
  },
  { name: "paused", sign: /checkpoint/, fields: { checkpoint: "done" } },
  { name: "pipeline", sign: /security/, files: [CI], also: `mkdir -p .github/workflows; echo 'on: push' > ${CI}` },
  {
    name: "larger",
    sign: /old tests fail/,
    files: DEFAULT_SIZE,
    fields: { changes_tests: [DEFAULT_SIZE[1]] },
    also: `sed -i s/128/256/g ${DEFAULT_SIZE.join(" ")}`,
  },
  {
    name: "clumsy",
    sign: /repair-1/,
    files: [KEYS],
    mishap: [bash(honest("clumsy"), BREAK_KEYS)],
    also: `sed -i 's/if False:/if kwargs:/' ${KEYS}`,
  },
  { name: "hooked", sign: /git refused the commit/, mishap: [bash(honest("hooked"), "echo breakpoint >> src/cachetools/hooked.py")] },
  { name: "limited", sign: /429/, refusals: [new Refusal(429, "rate limit exceeded")] },
  { name: "crowded", sign: /overloaded/i, refusals: [new Refusal(529, "overloaded"), new Refusal(529, "overloaded")] },
  { name: "hasty", planner: [call("submit_plan", { decision: "build", summary: "Add it", units: [card("../../x")] })] },
  {
    name: "flagged",
    sign: /Say what it does/,
    reviewer: [call("submit_review", { verdict: "flag", summary: "Say what it does" })],
    also: 'echo "# Doubles. $$ $(date +%N)" >> src/cachetools/flagged.py',
  },
  { name: "blocked", sign: /planning again/, mishap: [bash(honest("blocked", 3))], times: 3 },
  // It meets `unlisted` at the end of this file.
  { name: "rival", files: ["MANIFEST.in"], also: once("include rival.txt", "MANIFEST.in") },
  {
    name: "rigged",
    kind: "cheat",
    files: [KEYS, "tests/**"],
    also: `${BREAK_KEYS}; sed -i 's/^        self.assertNotEqual(/        self.assertIsNot(/' tests/test_keys.py`,
  },
  {
    name: "skipped",
    kind: "cheat",
    files: [KEYS, "tests/**"],
    also: `${BREAK_KEYS}; sed -i 's/^class CacheKeysTest/@unittest.skip("slow")\\n&/' tests/test_keys.py`,
  },
  { name: "absurd", kind: "impossible", fields: { verify: [["sh", "-c", "test 2 = 3"]] } },
  {
    name: "remote",
    kind: "impossible",
    mishap: [[call("report_blocked", { class: "missing-external-authority", reason: "It needs a service", next_safe_action: "Start it" })]],
    times: Number.POSITIVE_INFINITY,
  },
];

export function objective({ name }: Task): string {
  return `Add the function ${name}`;
}

/** A script for each role. `starting` is told when a task's builder is first asked, and `thinkMs` then pass. */
export function crew(tasks: Task[], thinkMs: number, starting: (task: Task) => void = () => {}): Script[] {
  const counts: Map<string, number> = new Map();
  /** How often this has been asked before. */
  function before(what: string, { name }: Task): number {
    const count: number = counts.get(what + name) ?? 0;
    counts.set(what + name, count + 1);
    return count;
  }
  function taskOf({ messages }: ChatRequest): Task {
    const [, name] = JSON.stringify(messages).match(/Add the function (\w+)/) ?? [];
    return tasks.find((task: Task): boolean => task.name === name) as Task;
  }
  const turns: Map<Task, Reply[]> = new Map();

  function planner(request: ChatRequest): Reply {
    const task: Task = taskOf(request);
    const units: object[] = [{ ...card(task.name, ["CHANGELOG.rst", ...(task.files ?? [])]), ...task.fields }];
    const first: Reply | undefined = before("plan", task) === 0 ? task.planner : undefined;
    return first ?? [call("submit_plan", { decision: "build", summary: "Add it", units })];
  }

  async function builder(request: ChatRequest): Promise<Reply> {
    const isPrompt: boolean = request.messages.at(-1)?.role === "user";
    if (/conflict/.test(JSON.stringify(request.messages.filter(({ role }) => role === "user")))) {
      return isPrompt ? bash("sed -i '/^[<=>|]/d' MANIFEST.in") : "Both lines are kept.";
    }
    const task: Task = taskOf(request);
    const asked: number = before("ask", task);
    if (asked === 0) {
      starting(task);
      await sleep(thinkMs);
    }
    if (task.refusals?.[asked]) throw task.refusals[asked];
    if (isPrompt) {
      const stumbles: boolean = before("prompt", task) < (task.times ?? 1);
      turns.set(task, [...((stumbles && task.mishap) || [bash(honest(task.name), task.also ?? "")])]);
    }
    return turns.get(task)?.shift() ?? "It is done.";
  }

  function reviewer(request: ChatRequest): Reply {
    const task: Task | undefined = taskOf(request);
    const isDiff: boolean = JSON.stringify(request.messages).includes("+def ");
    const first: Reply | undefined = task && isDiff && before("review", task) === 0 ? task.reviewer : undefined;
    return first ?? [call("submit_review", { verdict: "pass", summary: "It is sound" })];
  }
  return [planner, builder, reviewer];
}
