// Four independent units, one at a time and all at once, with a model that thinks for 10 s on each.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Scratch } from "../scratch.ts";
import { call, type Reply, type Script, type ScriptedModel, serve } from "../scripted-model.ts";
import { CLEAN, oneTurn, warmUp } from "./driven.ts";
import { type Job, measure } from "./measure.ts";
import { CONFIG, CONFIG_PATH, names, type Place, plan, project, source, test } from "./place.ts";
import { type Row, sooner } from "./tables.ts";

const UNITS: number = 4;

const builder: Script = oneTurn(async (name: string): Promise<Reply> => {
  await sleep(10_000);
  return [
    call("write", { path: `src/${name}.mjs`, content: source(name) }),
    call("write", { path: `test/${name}.test.mjs`, content: test(name) }),
  ];
});

export async function jobs(place: Place): Promise<Row[]> {
  const model: ScriptedModel = await serve({ planner: builder, builder, reviewer: builder });
  try {
    const scratch: Scratch = await project(place, { [CONFIG_PATH]: `${CONFIG}review: false\n` }, model);
    const planFile: string = join(scratch.top, "plan.json");
    writeFileSync(planFile, plan(names(UNITS)));
    const build = (count: number): Job[] => [
      {
        argv: [place.banyan, "run", "Add the functions", "--auto", "--json", "--plan", planFile, "--jobs", `${count}`],
        answer: (stdout: string): boolean => JSON.parse(stdout).data.status === "completed",
      },
      { argv: ["node", "--test"], answer: new RegExp(`pass ${UNITS + 1}\n`) },
      CLEAN,
    ];
    await warmUp(place, scratch);
    const [one] = await measure(place, scratch, build(1));
    const [many] = await measure(place, scratch, build(UNITS));
    return [sooner("`run --jobs 4`, 4 units of 10 s", one.ms, many.ms, 3)];
  } finally {
    model.close();
  }
}
