// Opening an isolated run in a repository of 5,000 files, against `git worktree add`.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import type { Scratch } from "../scratch.ts";
import { call, type Reply, type Script, type ScriptedModel, serve } from "../scripted-model.ts";
import { oneTurn } from "./driven.ts";
import { ANYTHING, measure, median } from "./measure.ts";
import { CONFIG, CONFIG_PATH, names, type Place, plan, project, source, test, times } from "./place.ts";
import { againstBaseline, type Row } from "./tables.ts";

const ROUNDS: number = 5;

const builder: Script = oneTurn(
  async (name: string): Promise<Reply> => [
    call("write", { path: `src/${name}.mjs`, content: source(name) }),
    call("write", { path: `test/${name}.test.mjs`, content: test(name) }),
  ],
);

/** The rest of a run is Pi and the checks, so the time is read from Banyan's own trace. */
async function opening(place: Place, { repo, env }: Scratch, planFile: string): Promise<number> {
  const args: string[] = ["run", "Add the functions", "--auto", "--isolate", "--plan", planFile];
  const child = spawn(place.banyan, args, { cwd: repo, env: { ...env, BANYAN_LOG: "debug" }, stdio: "pipe" });
  child.stdout.resume();
  const [trace, [status]] = await Promise.all([text(child.stderr), once(child, "exit")]);
  const at = (event: string): number => Number(new RegExp(`^\\[([\\d.]+)s .*${event}`, "m").exec(trace)?.[1]);
  const ms: number = 1000 * (at("worktree is ready") - at("opening the run's worktree"));
  if (status !== 0 || !(ms > 0)) throw new Error(`the isolated run gave a wrong answer:\n${trace.slice(-2000)}`);
  return ms;
}

export async function isolate(place: Place): Promise<Row[]> {
  const model: ScriptedModel = await serve({ planner: builder, builder, reviewer: builder });
  try {
    const file = (at: number): string[] => [`src/module${Math.floor(at / 25)}/file${at}.mjs`, source(`name${at}`)];
    const files = { ...Object.fromEntries(times(5000, file)), [CONFIG_PATH]: `${CONFIG}review: false\n` };
    const scratch: Scratch = await project(place, files, model);
    const planFile: string = join(scratch.top, "plan.json");
    writeFileSync(planFile, plan(names(1)));
    const [own, git]: number[][] = [[], []];
    for (let round: number = 0; round < ROUNDS; round++) {
      own.push(await opening(place, scratch, planFile));
      const add: string[] = ["git", "worktree", "add", join(scratch.top, `plain${round}`)];
      git.push((await measure(place, scratch, [{ argv: add, answer: ANYTHING }]))[0].ms);
    }
    const [work, baseline]: string[] = ["Opening an isolated run, 5,000 files", "`git worktree add`"];
    return [againstBaseline(work, median(own), baseline, median(git), 2)];
  } finally {
    model.close();
  }
}
