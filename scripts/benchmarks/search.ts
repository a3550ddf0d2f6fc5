// `solutions search`, against grep counting the question's keywords in the same files.

import type { Scratch } from "../scratch.ts";
import { ANSWER, KEYWORDS, QUERY, STORE, writeStore } from "./corpus.ts";
import { interleave, type Job } from "./measure.ts";
import { type Place, project } from "./place.ts";
import { againstBaseline, type Row } from "./tables.ts";

const DOCUMENTS: number = 2000;

export function question(place: Place): Job {
  return {
    argv: [place.banyan, "solutions", "search", QUERY, "--json"],
    answer: (stdout: string): boolean => JSON.parse(stdout).data.results[0].path === ANSWER,
  };
}

export async function search(place: Place): Promise<Row[]> {
  const scratch: Scratch = await project(place);
  const mb: number = writeStore(scratch.repo, DOCUMENTS);
  const counted = (stdout: string): boolean => stdout.match(/:\d+$/gm)?.length === DOCUMENTS;
  const [grep, own] = await interleave(place, scratch, 21, [
    { argv: ["grep", "-rciE", KEYWORDS, STORE], answer: counted },
    question(place),
  ]);
  const work: string = `\`solutions search\`, 2,000 documents of ${mb.toFixed(0)} MB in all`;
  return [againstBaseline(work, own.ms, "`grep -rciE`", grep.ms, 3)];
}
