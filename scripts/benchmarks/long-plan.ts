// A plan of 20 units and one of 200, built by a hosted agent's commands and by one driven run. In a round, ten
// short runs and one long run take turns, a unit at a time.

import { join } from "node:path";
import { type Scratch, writeAll } from "../scratch.ts";
import { call, type Reply, type Script, type ScriptedModel, serve } from "../scripted-model.ts";
import { oneTurn, warmUp } from "./driven.ts";
import { type Job, measure, medians, NOTHING, type Sample } from "./measure.ts";
import { names, type Place, plan, project, source, times } from "./place.ts";
import { growth, type Samples, UNREVIEWED } from "./scale.ts";
import type { Row } from "./tables.ts";
import { Turns } from "./turns.ts";

const USUAL: number = 20;
const DRIVEN_RUN: string = "`run --plan`";
const HOSTED_RUN: string = "A hosted run, from opening to completion";

/** Builds a plan of `size` units in a new repository, and passes the turn at each. */
type Build = (place: Place, size: number, turns: Turns) => Promise<Samples>;

export async function longPlan(place: Place): Promise<Row[]> {
  const grow = (build: Build): Promise<Row[]> =>
    growth(USUAL, "units", place.isDisk ? 1 : 3, (): Promise<Samples[]> => round(place, build));
  return [...(await grow(driven)), ...(await grow(hosted))];
}

function round(place: Place, build: Build): Promise<Samples[]> {
  const turns: Turns = new Turns();
  const short = async (): Promise<Samples> => {
    const runs: Samples[] = [];
    while (runs.length < 10) runs.push(await build(place, USUAL, turns));
    const typical = (work: string): [string, Sample] => {
      const samples: Sample[] = runs.map((run: Samples): Sample => run[work]);
      const { ms, mb } = medians(samples);
      // The long run sums every slow moment of these same minutes, so the whole short runs must too.
      return [work, { ms: [DRIVEN_RUN, HOSTED_RUN].includes(work) ? total(samples).ms / runs.length : ms, mb }];
    };
    return Object.fromEntries(Object.keys(runs[0]).map(typical));
  };
  return turns.share(short, (): Promise<Samples> => build(place, USUAL * 10, turns));
}

function total(samples: Sample[]): Sample {
  return {
    ms: samples.reduce((sum: number, { ms }: Sample): number => sum + ms, 0),
    mb: Math.max(...samples.map(({ mb }: Sample): number => mb)),
  };
}

/** Writes a chain of units whose check costs next to nothing, and returns the plan's path. */
function writePlan(scratch: Scratch, all: string[]): string {
  const card = (name: string): object => ({
    verify: [["grep", "-q", name, `src/${name}.mjs`]],
    depends_on: name === all[0] ? [] : [`U${all.indexOf(name)}`],
  });
  writeAll(scratch.top, { "plan.json": plan(all, card) });
  return join(scratch.top, "plan.json");
}

function provesAll(size: number): Job["answer"] {
  return (stdout: string): boolean => {
    const { status, units } = JSON.parse(stdout).data;
    return status === "completed" && units.filter((it: { verified: boolean }) => it.verified).length === size;
  };
}

/** The model holds its answer while the other size has a turn, and that wait is not counted. */
const driven: Build = async (place, size, turns) => {
  let waited: number = 0;
  const builder: Script = oneTurn(async (name: string): Promise<Reply> => {
    waited += await turns.pass();
    return [call("write", { path: `src/${name}.mjs`, content: source(name) })];
  });
  const model: ScriptedModel = await serve({ planner: builder, builder, reviewer: builder });
  try {
    const scratch: Scratch = await project(place, UNREVIEWED, model);
    const planFile: string = writePlan(scratch, names(size));
    const argv: string[] = [place.banyan, "run", "Add the functions", "--auto", "--json", "--plan", planFile];
    await warmUp(place, scratch);
    const [{ ms, mb }] = await measure(place, scratch, [{ argv, answer: provesAll(size) }]);
    return { [DRIVEN_RUN]: { ms: ms - waited, mb } };
  } finally {
    model.close();
  }
};

const hosted: Build = async (place, size, turns) => {
  const scratch: Scratch = await project(place, UNREVIEWED);
  const all: string[] = names(size);
  const planFile: string = writePlan(scratch, all);
  writeAll(scratch.top, Object.fromEntries(all.map((name: string) => [`${name}.mjs`, source(name)])));
  const banyan = (answer: Job["answer"], ...args: string[]): Job => ({
    argv: [place.banyan, ...args, "--json"],
    answer,
  });
  const ok: RegExp = /"ok":true/;
  const unit = (name: string, at: number): Job[] => [
    banyan(ok, "unit", "start", `U${at + 1}`),
    { argv: ["cp", join(scratch.top, `${name}.mjs`), "src"], answer: NOTHING },
    banyan(ok, "unit", "verify", `U${at + 1}`),
    banyan(ok, "unit", "finish", `U${at + 1}`),
  ];
  const open: Job = banyan(ok, "run", "Add the functions", "--hosted", "--auto");
  const submit: Job = banyan(/"step":"build"/, "plan", "submit", planFile);
  const drop: Job = banyan(ok, "kill", "--reason", "It is measured");
  const tries: Sample[] = await measure(place, scratch, times(5, (): Job[] => [open, submit, drop]).flat());

  const opening: Sample[] = await measure(place, scratch, [open, submit]);
  const units: Sample[] = [];
  for (const jobs of all.map(unit)) {
    await turns.pass();
    const [start, , verify, finish] = await measure(place, scratch, jobs);
    units.push(total([start, verify, finish]));
  }
  const [next] = await measure(place, scratch, [banyan(provesAll(size), "next")]);
  return {
    "`plan submit`": medians(tries.filter((_, at: number): boolean => at % 3 === 1)),
    "`unit start`, `verify` and `finish` of one unit": medians(units),
    "`next`, which checks the final tree": next,
    [HOSTED_RUN]: total([...opening, ...units, next]),
  };
};
