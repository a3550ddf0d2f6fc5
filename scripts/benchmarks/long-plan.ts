// A plan of 20 units and one of 200, built by a hosted agent's commands.

import { join } from "node:path";
import { type Scratch, writeAll } from "../scratch.ts";
import { type Job, measure, NOTHING, type Sample } from "./measure.ts";
import { names, type Place, plan, project, source } from "./place.ts";
import { growth, UNREVIEWED } from "./scale.ts";
import type { Row } from "./tables.ts";

const USUAL: number = 20;
const WORK: string = "A whole hosted run";

export function longPlan(place: Place): Promise<Row[]> {
  return growth(USUAL, "units", 1, async () => {
    // The short one is timed before and after the long one, since a machine's speed drifts.
    const [before, long, after] = [await build(place, USUAL), await build(place, USUAL * 10), await build(place, USUAL)];
    return [{ [WORK]: { ms: (before.ms + after.ms) / 2, mb: before.mb } }, { [WORK]: long }];
  });
}

/** A chain of units whose check costs next to nothing. */
async function build(place: Place, size: number): Promise<Sample> {
  const scratch: Scratch = await project(place, UNREVIEWED);
  const all: string[] = names(size);
  const card = (name: string): object => ({
    verify: [["grep", "-q", name, `src/${name}.mjs`]],
    depends_on: name === all[0] ? [] : [`U${all.indexOf(name)}`],
  });
  writeAll(scratch.top, { "plan.json": plan(all, card) });
  writeAll(scratch.top, Object.fromEntries(all.map((name: string) => [`${name}.mjs`, source(name)])));
  const banyan = (...args: string[]): Job => ({ argv: [place.banyan, ...args, "--json"], answer: /"ok":true/ });
  const unit = (name: string, at: number): Job[] => [
    banyan("unit", "start", `U${at + 1}`),
    { argv: ["cp", join(scratch.top, `${name}.mjs`), "src"], answer: NOTHING },
    banyan("unit", "verify", `U${at + 1}`),
    banyan("unit", "finish", `U${at + 1}`),
  ];
  const samples: Sample[] = await measure(place, scratch, [
    banyan("run", "Add the functions", "--hosted", "--auto", "--plan", join(scratch.top, "plan.json")),
    ...all.flatMap(unit),
    { ...banyan("next"), answer: /"status":"completed"/ },
  ]);
  const ms: number = samples.reduce((sum: number, sample: Sample): number => sum + sample.ms, 0);
  return { ms, mb: Math.max(...samples.map(({ mb }: Sample): number => mb)) };
}
