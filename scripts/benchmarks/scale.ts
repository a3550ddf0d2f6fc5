// Time and memory at a usual size and at ten times that. The two sizes take turns.

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Scratch, writeAll } from "../scratch.ts";
import { writeStore } from "./corpus.ts";
import { ANYTHING, type Job, measure, medians, NOTHING, type Sample } from "./measure.ts";
import { CONFIG, CONFIG_PATH, type Place, project, times } from "./place.ts";
import { question } from "./search.ts";
import { grown, type Row } from "./tables.ts";

/** A sample for each piece of work. */
export type Samples = Record<string, Sample>;

/** Fills a repository to `size`, and returns what measures each piece of work in it once. */
type Prepare = (place: Place, scratch: Scratch, size: number) => Promise<() => Promise<Samples>>;

export const UNREVIEWED: Record<string, string> = { [CONFIG_PATH]: `${CONFIG}review: false\n` };

export async function scale(place: Place): Promise<Row[]> {
  return [
    ...(await grow(place, 10_000, "log lines", 11, longLog)),
    ...(await grow(place, 1000, "runs", 7, manyRuns)),
    ...(await grow(place, 2000, "solutions", 7, largeStore)),
  ];
}

async function grow(place: Place, size: number, noun: string, rounds: number, prepare: Prepare): Promise<Row[]> {
  const small = await prepare(place, await project(place, UNREVIEWED), size);
  const large = await prepare(place, await project(place, UNREVIEWED), size * 10);
  return growth(size, noun, rounds, async (): Promise<Samples[]> => [await small(), await large()]);
}

/** The medians of `rounds` calls of `round`, which measures `size` and ten times that. */
export async function growth(
  size: number,
  noun: string,
  rounds: number,
  round: () => Promise<Samples[]>,
): Promise<Row[]> {
  const pairs: Samples[][] = [];
  while (pairs.length < rounds) pairs.push(await round());

  const input: string = `${size.toLocaleString("en")} → ${(size * 10).toLocaleString("en")} ${noun}`;
  return Object.keys(pairs[0][0]).map((work: string): Row => {
    const at = (side: number): Sample => medians(pairs.map((pair): Sample => pair[side][work]));
    return grown(work, input, at(0), at(1));
  });
}

function each(place: Place, scratch: Scratch, jobs: Record<string, Job>): () => Promise<Samples> {
  return async (): Promise<Samples> => {
    const samples: Sample[] = await measure(place, scratch, Object.values(jobs));
    return Object.fromEntries(Object.keys(jobs).map((work: string, at: number) => [work, samples[at]]));
  };
}

/** Opens a run with no workflow, runs `then` on it, and returns its directory. */
async function opened(place: Place, scratch: Scratch, ...then: string[][]): Promise<string> {
  const jobs: Job[] = [["new-run", "first", "--date", "2020-01-01"], ...then].map(
    (args: string[]): Job => ({ argv: [place.banyan, ...args], answer: ANYTHING }),
  );
  await measure(place, scratch, jobs);
  return join(scratch.repo, ".banyan/runs/2020-01-01-001-first");
}

const longLog: Prepare = async (place, scratch, size) => {
  const ledger: string = join(await opened(place, scratch), "ledger.md");
  const line = (at: number): string =>
    `- 2020-01-01T10:00:00Z scout: read \`src/file${at}.mjs\` and noted its callers\n`;
  const lines: string = times(size, line).join("");
  writeFileSync(ledger, readFileSync(ledger, "utf8").replace("## Log\n\n", `## Log\n\n${lines}`));
  let logged: number = size + 1;
  function countsEveryLine(stdout: string): boolean {
    const { log, log_omitted } = JSON.parse(stdout).data;
    return log.length + log_omitted === ++logged && log.at(-1).endsWith("One more");
  }
  return each(place, scratch, {
    "`log`": { argv: [place.banyan, "log", "One more"], answer: NOTHING },
    "`status`": { argv: [place.banyan, "status", "--json"], answer: countsEveryLine },
  });
};

/** Every run but the newest is over, and none is bound, so each must be read to find that one. */
const manyRuns: Prepare = async (place, scratch, size) => {
  const first: string = await opened(place, scratch, ["kill", "--reason", "It is a sample"]);
  const [ledger, state] = ["ledger.md", "state.json"].map((name: string) => readFileSync(join(first, name), "utf8"));
  for (let at: number = 1; at < size; at++) {
    const day: string = new Date(Date.UTC(2020, 0, 2 + Math.floor(at / 10))).toISOString().slice(0, 10);
    writeAll(join(first, `../${day}-${`${1 + (at % 10)}`.padStart(3, "0")}-old`), {
      "ledger.md": ledger,
      "state.json": state,
    });
  }
  const { banyan } = place;
  let total: number = size;
  const turn = each(place, scratch, {
    "`new-run`": { argv: [banyan, "new-run", "newest"], answer: /"created": ?true/ },
    "`log`": { argv: [banyan, "log", "One more"], answer: NOTHING },
    "`status`": { argv: [banyan, "status"], answer: /-newest[\s\S]*One more/ },
    "`runs --json`": {
      argv: [banyan, "runs", "--json"],
      answer: (out) => JSON.parse(out).data.runs.length === ++total,
    },
  });
  return async (): Promise<Samples> => {
    const samples: Samples = await turn();
    await measure(place, scratch, [{ argv: [banyan, "kill", "--reason", "It is measured"], answer: /killed/ }]);
    return samples;
  };
};

const largeStore: Prepare = async (place, scratch, size) => {
  writeStore(scratch.repo, size);
  return each(place, scratch, { "`solutions search`": question(place) });
};
