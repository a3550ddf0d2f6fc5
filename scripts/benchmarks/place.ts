// Where a section measures, and the sample project that most sections work on.

import { type Scratch, scratch } from "../scratch.ts";
import { type ScriptedModel, serve } from "../scripted-model.ts";

export interface Place {
  banyan: string;
  stopwatch: string;
  /** The section's own. */
  directory: string;
}

export const CONFIG_PATH: string = ".banyan/config.yaml";
export const CONFIG: string = `profiles:
  planner: { provider: scripted, model: planner }
  builder: { provider: scripted, model: builder }
  reviewer: { provider: scripted, model: reviewer }
`;

export function source(name: string): string {
  return `export const ${name} = (n) => n * 2;\n`;
}

export function test(name: string): string {
  return `import assert from "node:assert/strict";
import test from "node:test";
import { ${name} } from "../src/${name}.mjs";

test("${name}", () => assert.equal(${name}(2), 4));
`;
}

/** A plan with a unit for each function. `fields` overrides a card's. */
export function plan(names: string[], fields: (name: string) => object = () => ({})): string {
  const units: object[] = names.map((name: string, at: number) => ({
    id: `U${at + 1}`,
    title: `Add ${name}`,
    files: [`src/${name}.mjs`, `test/${name}.test.mjs`],
    acceptance: [`${name}(2) is 4`],
    verify: [["node", "--test", `test/${name}.test.mjs`]],
    tdd: "trivial",
    ...fields(name),
  }));
  return JSON.stringify({ decision: "build", summary: "Add the functions", units });
}

export function names(count: number): string[] {
  return times(count, (at: number): string => `part${at + 1}`);
}

export function times<T>(count: number, make: (at: number) => T): T[] {
  return Array.from({ length: count }, (_: unknown, at: number): T => make(at));
}

/** A small Node project with a config, and `files` on top. With no `model`, nothing may call one. */
export async function project(
  place: Place,
  files: Record<string, string> = {},
  model?: ScriptedModel,
): Promise<Scratch> {
  const served: ScriptedModel = model ?? (await serve({}));
  if (model === undefined) served.close();
  const sample = { [CONFIG_PATH]: CONFIG, "src/twice.mjs": source("twice"), "test/twice.test.mjs": test("twice") };
  return scratch(served, { ...sample, ...files }, place.directory);
}
