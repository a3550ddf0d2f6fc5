// The story that scripts/demo tells: a plan, an approval, red, a wrong claim, green, a review
// and a lesson.

import { readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { scratch } from "./scratch.ts";
import { call, inOrder, serve } from "./scripted-model.ts";

const banyan: string = resolve(process.argv[2]);
const objective: string = "Add mul to the calculator";

const config: string = `profiles:
  planner: { provider: scripted, model: planner }
  builder: { provider: scripted, model: builder }
  reviewer: { provider: scripted, model: reviewer }
`;

const calc: string = "export const add = (a, b) => a + b;\n";

function testOf(name: string, expected: number): string {
  return `import assert from "node:assert/strict";
import test from "node:test";
import { ${name} } from "../src/calc.mjs";

test("${name}", () => assert.equal(${name}(2, 3), ${expected}));
`;
}

function heading(text: string): void {
  console.log(`\n=== ${text}\n`);
}

const model = await serve({
  planner: inOrder(
    [call("read", { path: "src/calc.mjs" })],
    [
      call("submit_plan", {
        decision: "build",
        summary: "Add mul beside add, with a test.",
        units: [
          {
            id: "U1",
            title: "Add mul",
            files: ["src/calc.mjs", "test/mul.test.mjs"],
            acceptance: ["mul(2, 3) is 6"],
            verify: [["node", "--test", "test/mul.test.mjs"]],
            tdd: "new-feature",
          },
        ],
      }),
    ],
  ),
  builder: inOrder(
    [call("write", { path: "test/mul.test.mjs", content: testOf("mul", 6) })],
    "The test for mul is written.",
    [call("write", { path: "src/calc.mjs", content: `${calc}export const mul = (a, b) => a + b;\n` })],
    [call("write", { path: "README.md", content: "# Calculator\n\nNow with mul!\n" })],
    "I added mul, and all tests pass.",
    [call("write", { path: "src/calc.mjs", content: `${calc}export const mul = (a, b) => a * b;\n` })],
    "mul added its arguments. It now multiplies them.",
    [
      call("stage_lesson", {
        title: "A function copied from add keeps its operator",
        module: "calculator",
        problem_type: "logic_error",
        component: "tooling",
        severity: "low",
        symptoms: ["mul(2, 3) is 5"],
        root_cause: "logic_error",
        resolution_type: "code_fix",
        body: "The functions in `src/calc.mjs` differ by one character. Test a copy with numbers that tell it from the original.",
      }),
    ],
    "I staged a lesson.",
  ),
  reviewer: inOrder([
    call("submit_review", { verdict: "pass", summary: "mul multiplies, and its test checks the result." }),
  ]),
});

try {
  const { repo, run } = await scratch(model, {
    ".banyan/config.yaml": config,
    "README.md": "# Calculator\n",
    "src/calc.mjs": calc,
    "test/add.test.mjs": testOf("add", 5),
  });
  console.log(`
Banyan, Pi, git and the tests below are real. The model is SCRIPTED: its answers are fixed and
come from this machine, so nothing is spent and the costs shown are made up. The builder is
scripted to write a test, which Banyan sees fail, and then to write outside its files, get mul
wrong, and claim that all tests pass. The reviewer is scripted to pass the corrected change,
and the builder then to stage a lesson.`);

  heading(`banyan run "${objective}"`);
  await run([banyan, "run", objective], 3);

  heading("banyan approve");
  await run([banyan, "approve"]);

  heading("banyan solutions promote");
  await run([banyan, "solutions", "promote"]);

  heading("git status --short");
  await run(["git", "status", "--short"]);

  const runs = join(repo, ".banyan/runs");
  for (const id of readdirSync(runs).filter((name: string) => /^\d/.test(name))) {
    heading(`.banyan/runs/${id}/ledger.md`);
    console.log(readFileSync(join(runs, id, "ledger.md"), "utf8"));
  }

  console.log(`The sample repository is kept in ${repo}

To use a real model (Pi needs Node 22):
  npm install -g @earendil-works/pi-coding-agent@1.10.0
  pi                        # /login, then /model
  cargo install --locked --path .
  cd YOUR_REPOSITORY && banyan doctor && banyan run "What you want done"`);
} finally {
  model.close();
}
