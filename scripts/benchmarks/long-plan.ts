// A plan of 20 units and one of 200, built by a hosted agent's commands and by one driven run.

import { join } from "node:path";
import { type Scratch, writeAll } from "../scratch.ts";
import { call, type Reply, type Script, type ScriptedModel, serve } from "../scripted-model.ts";
import { CLEAN, oneTurn, warmUp } from "./driven.ts";
import { type Job, measure, medians, NOTHING, type Sample } from "./measure.ts";
import { names, type Place, plan, source, times } from "./place.ts";
import { grow, type Prepare } from "./scale.ts";
import type { Row } from "./tables.ts";

const builder: Script = oneTurn(
  (name: string): Reply => [call("write", { path: `src/${name}.mjs`, content: source(name) })],
);

export async function longPlan(place: Place): Promise<Row[]> {
  const rounds: number = place.isDisk ? 1 : 3;
  const model: ScriptedModel = await serve({ planner: builder, builder, reviewer: builder });
  try {
    return [
      ...(await grow(place, 20, "units", rounds, driven, model)),
      ...(await grow(place, 20, "units", rounds, hosted)),
    ];
  } finally {
    model.close();
  }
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

const driven: Prepare = async (place, scratch, size) => {
  const planFile: string = writePlan(scratch, names(size));
  const argv: string[] = [place.banyan, "run", "Add the functions", "--auto", "--json", "--plan", planFile];
  await warmUp(place, scratch);
  return async (): Promise<Record<string, Sample>> => {
    const [sample] = await measure(place, scratch, [{ argv, answer: provesAll(size) }, CLEAN]);
    return { "`run --plan`": sample };
  };
};

const hosted: Prepare = async (place, scratch, size) => {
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
  const total = (samples: Sample[]): Sample => ({
    ms: samples.reduce((sum: number, { ms }: Sample): number => sum + ms, 0),
    mb: Math.max(...samples.map(({ mb }: Sample): number => mb)),
  });

  return async (): Promise<Record<string, Sample>> => {
    const open: Job = banyan(ok, "run", "Add the functions", "--hosted", "--auto");
    const submit: Job = banyan(/"step":"build"/, "plan", "submit", planFile);
    const drop: Job = banyan(ok, "kill", "--reason", "It is measured");
    const tries: Sample[] = await measure(place, scratch, times(5, (): Job[] => [open, submit, drop]).flat());

    const jobs: Job[] = [open, submit, ...all.flatMap(unit), banyan(provesAll(size), "next"), CLEAN];
    const samples: Sample[] = (await measure(place, scratch, jobs)).filter(
      (_, at: number) => jobs[at].argv[0] === place.banyan,
    );
    const ofUnit = (at: number): Sample => total(samples.slice(2 + 3 * at, 5 + 3 * at));
    return {
      "`plan submit`": medians(tries.filter((_, at: number): boolean => at % 3 === 1)),
      "`unit start`, `verify` and `finish` of one unit": medians(times(size, ofUnit)),
      "`next`, which checks the final tree": samples[samples.length - 1],
      "A hosted run, from opening to completion": total(samples),
    };
  };
};
