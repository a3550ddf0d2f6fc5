// Runs commands through the stopwatch, and refuses the figure of any that gave a wrong answer.

import { execFile } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";
import { promisify } from "node:util";
import type { Scratch } from "../scratch.ts";
import { type Place, times } from "./place.ts";

export interface Job {
  argv: string[];
  /** A file. */
  stdin?: string;
  exit?: number;
  /** What its stdout must be like. */
  answer: RegExp | ((stdout: string) => boolean);
}

export interface Sample {
  ms: number;
  /** The peak resident size of the command, or of the largest process that it waited for. */
  mb: number;
}

/** For a command that only prepares another. */
export const ANYTHING: RegExp = /^/;
export const NOTHING: RegExp = /^$/;

/** Runs the jobs in order, in the repository. */
export async function measure(place: Place, { repo, env }: Scratch, jobs: Job[]): Promise<Sample[]> {
  // Searching PATH would be timed too, and would slow a baseline more than it slows Banyan.
  const located = (program: string): string =>
    isAbsolute(program)
      ? program
      : ((env.PATH ?? "")
          .split(delimiter)
          .map((folder: string): string => join(folder, program))
          .find(existsSync) ?? program);
  const line = ({ argv: [program, ...args], stdin = "/dev/null" }: Job): string =>
    `${[stdin, located(program), ...args].join("\t")}\n`;

  const outputs: string = mkdtempSync(join(place.directory, "outputs-"));
  const running = promisify(execFile)(place.stopwatch, [outputs], { cwd: repo, env });
  running.child.stdin?.end(jobs.map(line).join(""));
  const reports: string[] = (await running).stdout.split("\n");

  const samples: Sample[] = jobs.map(({ argv, exit = 0, answer }: Job, at: number): Sample => {
    const [nanoseconds, kib, status] = reports[at].split(" ").map(Number);
    const stdout: string = readFileSync(join(outputs, `${at}.out`), "utf8");
    if (status !== exit << 8 || !(answer instanceof RegExp ? answer.test(stdout) : answer(stdout))) {
      const stderr: string = readFileSync(join(outputs, `${at}.err`), "utf8");
      throw new Error(
        `${argv.join(" ")} gave a wrong answer (exit ${status >> 8}):\n${stdout.slice(0, 2000)}${stderr}`,
      );
    }
    return { ms: nanoseconds / 1e6, mb: (kib * 1024) / 1e6 };
  });
  rmSync(outputs, { recursive: true });
  return samples;
}

/** The median of each job over `rounds` turns, after one turn that warms the caches. */
export async function interleave(place: Place, scratch: Scratch, rounds: number, jobs: Job[]): Promise<Sample[]> {
  const samples: Sample[] = await measure(place, scratch, times(rounds + 1, (): Job[] => jobs).flat());
  return jobs.map(
    (_: Job, at: number): Sample =>
      medians(times(rounds, (round: number): Sample => samples[(round + 1) * jobs.length + at])),
  );
}

export function medians(samples: Sample[]): Sample {
  return { ms: median(samples.map(({ ms }: Sample) => ms)), mb: median(samples.map(({ mb }: Sample) => mb)) };
}

export function median(values: number[]): number {
  const sorted: number[] = values.toSorted((a: number, b: number): number => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}
