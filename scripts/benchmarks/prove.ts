// What `prove` adds to the runs of a suite that takes 10 s.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { type Scratch, writeAll } from "../scratch.ts";
import { measure } from "./measure.ts";
import { type Place, project, source, test } from "./place.ts";
import { againstBaseline, type Row } from "./tables.ts";

export async function prove(place: Place): Promise<Row[]> {
  const tally: string = join(place.directory, "tally");
  const slow: string = `import { appendFileSync } from "node:fs";
appendFileSync(${JSON.stringify(tally)}, "x");
await new Promise((done) => setTimeout(done, 10_000));
`;
  const scratch: Scratch = await project(place, { "test/slow.test.mjs": slow });
  writeAll(scratch.repo, {
    "src/twice.mjs": source("twice") + source("again"),
    "test/twice.test.mjs": `${test("twice")}test("zero", () => assert.equal(twice(0), 0));\n`,
  });
  const [suite, own] = await measure(place, scratch, [
    { argv: ["node", "--test"], answer: /fail 0/ },
    { argv: [place.banyan, "prove"], answer: /^PASS/ },
  ]);
  const runs: number = readFileSync(tally, "utf8").length - 1;
  return [againstBaseline("`prove`, a suite of 10 s", own.ms, `Its ${runs} runs of the suite`, runs * suite.ms, 1.2)];
}
