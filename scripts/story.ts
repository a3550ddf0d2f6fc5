// The sample task that the scripts share: a plan, red, a wrong claim, green, a review and a lesson.

import { call, inOrder, type Script } from "./scripted-model.ts";

export const objective: string = "Add mul to the calculator";

export const config: string = `profiles:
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

/** The repository before the task, without its config. */
export const project: Record<string, string> = {
  "README.md": "# Calculator\n",
  "src/calc.mjs": calc,
  "test/add.test.mjs": testOf("add", 5),
};

export const plan = {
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
};

export const mulTest = { path: "test/mul.test.mjs", content: testOf("mul", 6) };
export const wrongMul = { path: "src/calc.mjs", content: `${calc}export const mul = (a, b) => a + b;\n` };
export const rightMul = { path: "src/calc.mjs", content: `${calc}export const mul = (a, b) => a * b;\n` };

/** What each model says in one telling. */
export function story(): Record<string, Script> {
  return {
    planner: inOrder([call("read", { path: "src/calc.mjs" })], [call("submit_plan", plan)]),
    builder: inOrder(
      [call("write", mulTest)],
      "The test for mul is written.",
      [call("write", wrongMul)],
      [call("write", { path: "README.md", content: "# Calculator\n\nNow with mul!\n" })],
      "I added mul, and all tests pass.",
      [call("write", rightMul)],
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
  };
}
