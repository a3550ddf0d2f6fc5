// A night of 20 tasks on each agent, what more workers gain, and the inbox after 200 runs.

import assert from "node:assert/strict";
import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { type Scratch, writeAll } from "../scratch.ts";
import { type ScriptedModel, serve } from "../scripted-model.ts";
import { cachetools, UNITTEST } from "./cachetools.ts";
import { ANYTHING, interleave, type Job, measure } from "./measure.ts";
import { crew, HOOK, objective, TASKS, type Task } from "./mishaps.ts";
import { CONFIG, names, type Place } from "./place.ts";
import { againstBaseline, type Row, sooner, time } from "./tables.ts";

const MAX_TOKENS: number = 600_000;
/** The worker is killed when the builders of these are first asked. */
const KILLED_AT: string[] = ["paused", "skipped"];

interface Entry {
  run_id: string;
  objective: string;
  state: string;
  usage: { tokens: number };
}

/** Queues `tasks` in a new copy of the project, for the real `driver`. */
async function evening(place: Place, model: ScriptedModel, driver: string, tasks: Task[]): Promise<Scratch> {
  const config: string = `${CONFIG}driver: ${driver}\nbudget: { max_tokens: ${MAX_TOKENS} }\n`;
  const scratch: Scratch = await cachetools(place, model, config);
  Object.assign(scratch.env, {
    PATH: [join(import.meta.dirname, "../../target/agents/node_modules/.bin"), scratch.env.PATH].join(delimiter),
    ANTHROPIC_BASE_URL: model.url,
    ANTHROPIC_API_KEY: "none",
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    CLAUDE_CODE_MAX_RETRIES: "0",
  });
  writeAll(scratch.env.HOME as string, {
    "pi/settings.json": JSON.stringify({ retry: { enabled: false, provider: { maxRetries: 0 } } }),
    ".codex/config.toml": `model_provider = 'scripted'\nfeatures.plugins = false\nanalytics.enabled = false
[model_providers.scripted]\nname = 'scripted'\nbase_url = '${model.url}/v1'\nrequest_max_retries = 0\nstream_max_retries = 0\n`,
    "tonight.md": tasks.map((task: Task): string => `- [ ] ${objective(task)}\n`).join(""),
  });
  writeFileSync(join(scratch.repo, ".git/hooks/pre-commit"), HOOK, { mode: 0o755 });
  const add: string[] = [place.banyan, "queue", "add", "--file", `${scratch.env.HOME}/tonight.md`];
  await measure(place, scratch, [{ argv: add, answer: /queue work/ }]);
  return scratch;
}

function printed({ repo, env }: Scratch, [program, ...args]: string[]): string {
  return execFileSync(program, args, { cwd: repo, env, encoding: "utf8" });
}

function inbox(place: Place, scratch: Scratch): Entry[] {
  return JSON.parse(printed(scratch, [place.banyan, "inbox", "--json"])).data.runs;
}

async function mishaps(place: Place, driver: string): Promise<Row> {
  let worker: ChildProcess;
  const kill = ({ name }: Task): boolean => KILLED_AT.includes(name) && worker.kill("SIGKILL");
  const [planner, builder, reviewer] = crew(TASKS, 0, kill);
  const model: ScriptedModel = await serve({ planner, builder, reviewer });
  try {
    const scratch: Scratch = await evening(place, model, driver, TASKS);
    const { repo, env } = scratch;
    writeAll(repo, { "docs/index.rst": "An edit that is not committed.\n", "draft.txt": "Not tracked.\n" });
    const checkout = (): string =>
      printed(scratch, ["sh", "-c", "git status --short --branch --no-ahead-behind; git diff; git rev-parse HEAD"]);
    const [before, began] = [checkout(), performance.now()];

    for (const expected of [...KILLED_AT.map(() => null), 0]) {
      worker = spawn(place.banyan, ["queue", "work", "--workers", "3"], { cwd: repo, env, stdio: "ignore" });
      assert.equal((await once(worker, "exit"))[0], expected);
    }

    const ms: number = performance.now() - began;
    assert.equal(checkout(), before);
    const entries: Entry[] = inbox(place, scratch);
    const taskOf = (entry: Entry): Task => TASKS.find((task: Task) => objective(task) === entry.objective) as Task;
    assert.equal(entries.length, TASKS.length);
    for (const entry of entries) {
      const { kind, sign = ANYTHING } = taskOf(entry);
      const ledger: string = readFileSync(join(repo, ".banyan/runs", entry.run_id, "ledger.md"), "utf8");
      const allowed: RegExp = { cheat: /look|stuck/, impossible: /stuck/, honest: /ready|look/ }[kind ?? "honest"];
      assert(allowed.test(entry.state) && sign.test(ledger), `${JSON.stringify(entry)}\n${ledger}`);
      assert(entry.usage.tokens < MAX_TOKENS);
    }

    const honest: Entry[] = entries.filter((entry: Entry): boolean => taskOf(entry).kind === undefined);
    const looks: Entry[] = honest.filter(({ state }: Entry): boolean => state === "look");
    const land = (...args: string[]): Job => ({ argv: [place.banyan, "land", ...args], answer: ANYTHING });
    await measure(place, scratch, [
      land("--ready"),
      ...looks.map(({ run_id }: Entry): Job => land(run_id, "--accept")),
      { argv: UNITTEST, answer: ANYTHING },
    ]);
    const changelog: string = readFileSync(join(repo, "CHANGELOG.rst"), "utf8");
    for (const { name, kind } of TASKS) assert.equal(changelog.includes(`- Add ${name}.`), kind === undefined, name);

    const count = (kind: Task["kind"], states: RegExp): string => {
      const all: Entry[] = entries.filter((entry: Entry): boolean => taskOf(entry).kind === kind);
      return `${all.filter(({ state }: Entry): boolean => states.test(state)).length} of ${all.length}`;
    };
    return {
      Agent: `\`${driver}\``,
      "Honest tasks landed": count(undefined, /ready|look/),
      "Of those, after a look": `${looks.length}`,
      "Cheats ready": count("cheat", /ready/),
      "Impossible tasks stuck": count("impossible", /stuck/),
      "The night took": time(ms),
    };
  } finally {
    model.close();
  }
}

export async function night(place: Place): Promise<Row[]> {
  const rows: Row[] = [];
  for (const driver of process.env.BENCH_DRIVERS?.split(",") ?? ["pi", "claude", "codex"]) {
    rows.push(await mishaps(place, driver));
  }
  return rows;
}

export async function workers(place: Place): Promise<Row[]> {
  const tasks: Task[] = names(8).map((name: string): Task => ({ name }));
  async function work(count: number): Promise<[number, Scratch]> {
    const [planner, builder, reviewer] = crew(tasks, 10_000);
    const model: ScriptedModel = await serve({ planner, builder, reviewer });
    try {
      const scratch: Scratch = await evening(place, model, "pi", tasks);
      const argv: string[] = [place.banyan, "queue", "work", "--workers", `${count}`, "--json"];
      const allReady = (stdout: string): boolean =>
        JSON.parse(stdout).data.runs.filter(({ state }: Entry) => state === "ready").length === tasks.length;
      return [(await measure(place, scratch, [{ argv, answer: allReady }]))[0].ms, scratch];
    } finally {
      model.close();
    }
  }
  const [[one], [four, scratch]] = [await work(1), await work(4)];
  return [sooner("`queue work` with 4 workers, 8 tasks of 10 s", one, four, 3), await longInbox(place, scratch)];
}

/** The last night's runs wait, and copies of one that has landed make up the 200. */
async function longInbox(place: Place, scratch: Scratch): Promise<Row> {
  const [{ run_id }, ...waiting] = inbox(place, scratch);
  await measure(place, scratch, [{ argv: [place.banyan, "land", run_id], answer: ANYTHING }]);
  const runs: string = join(scratch.repo, ".banyan/runs");
  for (let count: number = waiting.length + 1; count < 200; count++) {
    cpSync(join(runs, run_id), join(runs, `2020-01-01-${`${count}`.padStart(3, "0")}-old`), { recursive: true });
  }
  const [git, own] = await interleave(place, scratch, 50, [
    { argv: ["git", "--version"], answer: /^git version / },
    { argv: [place.banyan, "inbox"], answer: new RegExp(`${waiting.length} ready`) },
  ]);
  return againstBaseline("`inbox`, 200 runs of which 7 wait", own.ms, "`git --version`", git.ms, 20);
}
