// What the model is sent for one small task: by Pi alone, and by Pi under each workflow.

import assert from "node:assert/strict";
import type { Scratch } from "../scratch.ts";
import { type ChatRequest, call, type Reply, type ScriptedModel, serve, type ToolCall } from "../scripted-model.ts";
import { barePi } from "./bare-pi.ts";
import { measure } from "./measure.ts";
import { CONFIG, CONFIG_PATH, type Place, plan, project, source, test } from "./place.ts";
import type { Row } from "./tables.ts";

const OBJECTIVE: string = "Add part1, which doubles a number";
const WORKFLOWS: string[] = ["quick", "fix", "plan-build", "research-plan-build", "design-first", "gated"];
const VERIFY: string[] = ["node", "--test", "test/part1.test.mjs"];

const SUBMISSIONS: Record<string, unknown> = {
  submit_plan: JSON.parse(plan(["part1"])),
  submit_review: { verdict: "pass", summary: "It is sound" },
  submit_brief: { summary: "One file for each", findings: [{ statement: "It doubles", sources: ["src/twice.mjs:1"] }] },
  submit_document: { markdown: "# Doubling\n\nIt doubles.\n\n## Demonstration\n\n```\nnode src/part1.mjs\n```\n" },
};

interface Spent {
  requests: number;
  tokens: number;
  /** The size of the builder's first request. */
  first: number;
}

async function spent(place: Place, work: (scratch: Scratch) => Promise<unknown>, isFix: boolean): Promise<Spent> {
  const diagnosis = { repro: { argv: VERIFY, prints: "part1.mjs" }, cause: "It is missing", evidence: "The import fails" };
  const turns: Reply[] = [
    [call("read", { path: "src/twice.mjs" })],
    [call("write", { path: VERIFY[2], content: test("part1") })],
    ...(isFix ? [[call("submit_diagnosis", { ...diagnosis, files: ["src/part1.mjs"] })]] : []),
    [call("write", { path: "src/part1.mjs", content: source("part1") })],
    [call("bash", { command: VERIFY.join(" ") })],
    "It is done.",
  ];
  function script(request: ChatRequest): Reply {
    const { tools } = request as unknown as { tools: { function: ToolCall }[] };
    const name: string | undefined = tools.map((tool) => tool.function.name).find((name) => name in SUBMISSIONS);
    return name === undefined ? (turns.shift() as Reply) : [call(name, SUBMISSIONS[name])];
  }
  const model: ScriptedModel = await serve({ planner: script, researcher: script, builder: script, reviewer: script });
  try {
    const config: string = `${CONFIG}  researcher: { provider: scripted, model: researcher }\n`;
    await work(await project(place, { [CONFIG_PATH]: config }, model));
    assert.deepEqual(turns, []);
    const first: number = model.used[model.requests.findIndex((request: ChatRequest) => request.model === "builder")];
    return { requests: model.used.length, tokens: model.used.reduce((sum: number, one: number) => sum + one), first };
  } finally {
    model.close();
  }
}

export async function tokens(place: Place): Promise<Row[]> {
  const prompt = { model: "builder", tools: "read,bash,edit,write", session: "bare", message: OBJECTIVE };
  const bare: Spent = await spent(place, (scratch: Scratch) => barePi(scratch, scratch.top, prompt), false);
  const row = (name: string, { requests, tokens, first }: Spent): Row => ({
    Workflow: name,
    Requests: `${requests}`,
    "Tokens sent": tokens.toLocaleString("en"),
    "Added to each of the builder's requests": (first - bare.first).toLocaleString("en"),
  });
  const rows: Row[] = [row("Pi alone", bare)];
  for (const workflow of WORKFLOWS) {
    const argv: string[] = [place.banyan, "run", OBJECTIVE, "--auto", "--workflow", workflow];
    const run = (scratch: Scratch): Promise<unknown> => measure(place, scratch, [{ argv, answer: /completed/ }]);
    rows.push(row(`\`${workflow}\``, await spent(place, run, workflow === "fix")));
  }
  return rows;
}
