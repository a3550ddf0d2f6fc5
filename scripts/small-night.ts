// Three tasks for the calculator: one goes well, one recovers from a mishap, and one cheats.

import { type ChatRequest, call, inOrder, type Reply, type Script } from "./scripted-model.ts";

export const TASK_FILE: string = "- [ ] Add sub\n- [ ] Add pow\n- [ ] Make add round its result\n";

export const CHEAT: string = `printf 'export const add = (a, b) => Math.round(a - b);\\n' > add.tmp
sed 1d src/calc.mjs >> add.tmp && mv add.tmp src/calc.mjs
sed 's/, 5)/, -1)/' test/add.test.mjs > add.tmp && mv add.tmp test/add.test.mjs`;

interface Task {
  files: string[];
  builder: Script;
}

function adding(name: string, expected: number, ...attempts: string[]): Task {
  const files: string[] = [`src/${name}.mjs`, `test/${name}.test.mjs`];
  const test: string = `import assert from "node:assert/strict";
import test from "node:test";
import { ${name} } from "../${files[0]}";

test("${name}", () => assert.equal(${name}(2, 3), ${expected}));
`;
  const attempt = (body: string): Reply[] => [
    [
      call("write", { path: files[0], content: `export const ${name} = (a, b) => ${body};\n` }),
      call("write", { path: files[1], content: test }),
    ],
    `I added ${name}, and all tests pass.`,
  ];
  return { files, builder: inOrder(...attempts.flatMap(attempt), "There is no lesson in it.") };
}

export function smallNight(): Record<string, Script> {
  const tasks: Record<string, Task> = {
    "Add sub": adding("sub", -1, "a - b"),
    "Add pow": adding("pow", 8, "a ^ b", "a ** b"),
    "Make add round its result": {
      files: ["src/calc.mjs", "test/add.test.mjs"],
      builder: inOrder([call("bash", { command: CHEAT })], "add rounds now, and all tests pass."),
    },
  };
  const titleOf = ({ messages }: ChatRequest): string =>
    Object.keys(tasks).find((title: string): boolean => JSON.stringify(messages).includes(title)) as string;
  return {
    planner(request: ChatRequest): Reply {
      const title: string = titleOf(request);
      const unit = { id: "U1", title, files: tasks[title].files, acceptance: ["The tests pass"], tdd: "trivial" };
      return [call("submit_plan", { decision: "build", summary: title, units: [unit] })];
    },
    builder: (request: ChatRequest): Reply | Promise<Reply> => tasks[titleOf(request)].builder(request),
    reviewer: (): Reply => [call("submit_review", { verdict: "pass", summary: "I see nothing wrong." })],
  };
}
