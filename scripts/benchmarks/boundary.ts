// `check-boundary` on a branch with committed, edited and new files, against `git status`.

import { setTimeout as sleep } from "node:timers/promises";
import { type Scratch, writeAll } from "../scratch.ts";
import { interleave } from "./measure.ts";
import { type Place, project, source, times } from "./place.ts";
import { againstBaseline, type Row } from "./tables.ts";

export async function boundary(place: Place): Promise<Row[]> {
  return [await compare(place, 500, 100, 2), await compare(place, 50_000, 21, 1.3)];
}

async function compare(place: Place, count: number, rounds: number, target: number): Promise<Row> {
  const path = (at: number): string => `src/package${Math.floor(at / 1000)}/module${Math.floor(at / 25)}/file${at}.mjs`;
  const files = (length: number, from: number, name: string): Record<string, string> =>
    Object.fromEntries(times(length, (at: number) => [path(from + at), source(`${name}${from + at}`)]));

  const scratch: Scratch = await project(place, files(count, 0, "first"));
  await scratch.run(["git", "switch", "--quiet", "--create", "work"]);
  writeAll(scratch.repo, files(10, 0, "committed"));
  await scratch.run(["git", "commit", "--quiet", "--all", "--message", "Work"]);
  writeAll(scratch.repo, { ...files(10, 100, "edited"), ...files(4, count, "added"), "stray.txt": "Stray\n" });
  // Git rereads every file that is as new as its index, until the baseline's first turn renews that.
  await sleep(1100);

  const [git, own] = await interleave(place, scratch, rounds, [
    { argv: ["git", "status", "--porcelain", "-uall"], answer: /^(.*\n){15}$/ },
    {
      argv: [place.banyan, "check-boundary", "--base", "main", "--allow", "src/**"],
      exit: 1,
      answer: /^OUT +stray\.txt\nboundary: 24 in, 1 out$/m,
    },
  ]);
  const work: string = `\`check-boundary\`, ${count.toLocaleString("en")} files`;
  return againstBaseline(work, own.ms, "`git status -uall`", git.ms, target);
}
