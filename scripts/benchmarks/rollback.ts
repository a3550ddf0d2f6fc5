// `unit rollback` of 1,000 edited files, against `git checkout` of the same edits.

import { type Scratch, writeAll } from "../scratch.ts";
import { ANYTHING, type Job, measure, median, NOTHING } from "./measure.ts";
import { type Place, project, source, times } from "./place.ts";
import { againstBaseline, type Row } from "./tables.ts";

const FILES: number = 1000;
const ROUNDS: number = 11;
const IS_CLEAN: Job = { argv: ["git", "status", "--porcelain"], answer: NOTHING };

function files(name: string): Record<string, string> {
  const file = (at: number): string[] => [`src/module${Math.floor(at / 25)}/file${at}.mjs`, source(`${name}${at}`)];
  return Object.fromEntries(times(FILES, file));
}

export async function rollback(place: Place): Promise<Row[]> {
  const scratch: Scratch = await project(place, files("first"));
  const banyan = (...words: string[]): Job => ({ argv: [place.banyan, ...words], answer: ANYTHING });
  const [own, git]: number[][] = [[], []];
  for (let round: number = 0; round < ROUNDS; round++) {
    await measure(place, scratch, [
      banyan("new-run", "edit"),
      banyan("unit", "add", "U1", "--files", "src/**", "--verify", "true"),
      banyan("unit", "start", "U1"),
    ]);
    writeAll(scratch.repo, files(`round${round}of`));
    const undo: Job[] = [banyan("unit", "verify", "U1"), banyan("unit", "rollback", "U1"), IS_CLEAN];
    own.push((await measure(place, scratch, [...undo, banyan("kill", "--reason", "Measured")]))[1].ms);
    writeAll(scratch.repo, files(`round${round}of`));
    git.push((await measure(place, scratch, [{ argv: ["git", "checkout", "."], answer: NOTHING }, IS_CLEAN]))[0].ms);
  }
  const [work, baseline]: string[] = ["`unit rollback`, 1,000 files", "`git checkout .`"];
  return [againstBaseline(work, median(own), baseline, median(git), 10)];
}
