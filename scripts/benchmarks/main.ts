// Runs the chosen sections of scripts/bench on tmpfs and on disk, and prints their tables.

import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, statfsSync } from "node:fs";
import { availableParallelism, cpus, loadavg, release, totalmem } from "node:os";
import { join, resolve } from "node:path";
import { boundary } from "./boundary.ts";
import { calls } from "./calls.ts";
import { isolate } from "./isolate.ts";
import { jobs } from "./jobs.ts";
import { longPlan } from "./long-plan.ts";
import { memory } from "./memory.ts";
import type { Place } from "./place.ts";
import { rollback } from "./rollback.ts";
import { run } from "./run.ts";
import { scale } from "./scale.ts";
import { search } from "./search.ts";
import { type Row, tables } from "./tables.ts";

const SECTIONS: Record<string, (place: Place) => Promise<Row[]>> = {
  calls,
  boundary,
  rollback,
  isolate,
  search,
  run,
  jobs,
  memory,
  scale,
  plan: longPlan,
};
const TMPFS_MAGIC: number = 0x01021994;

function refuse(why: string): never {
  console.error(`scripts/bench: ${why}`);
  process.exit(2);
}

/** A directory on the right kind of file system, removed however the process ends. */
function directory(variable: string, usual: string, tmpfs: boolean): string {
  const parent: string = process.env[variable] ?? usual;
  if ((statfsSync(parent).type === TMPFS_MAGIC) !== tmpfs) {
    refuse(`${parent} is ${tmpfs ? "not " : ""}a tmpfs. Name another directory in ${variable}.`);
  }
  const made: string = mkdtempSync(join(resolve(parent), "banyan-bench-"));
  process.on("exit", (): void => rmSync(made, { recursive: true, force: true, maxRetries: 10 }));
  return made;
}

function machine(): string {
  const git: string = execFileSync("git", ["--version"], { encoding: "utf8" }).trim().replace(" version", "");
  const hardware: string = `${availableParallelism()} cores of ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB`;
  return `${hardware}, Linux ${release()}, ${git}, Node ${process.version}. Load average at the start: ${loadavg()[0].toFixed(1)}.`;
}

const [built, ...named] = process.argv.slice(2);
const unknown: string | undefined = named.find((name: string): boolean => !Object.hasOwn(SECTIONS, name));
if (unknown !== undefined)
  refuse(`there is no section "${unknown}". Choose from: ${Object.keys(SECTIONS).join(", ")}.`);
if (process.platform !== "linux") refuse("it needs Linux, for tmpfs and /proc.");
process.on("SIGINT", (): never => process.exit(130));
process.on("SIGTERM", (): never => process.exit(143));

const tmpfs: string = directory("BENCH_TMPFS", "/dev/shm", true);
const disk: string = directory("BENCH_DISK", "/var/tmp", false);
const tools = { banyan: resolve(built, "banyan"), stopwatch: resolve(built, "stopwatch"), outputs: tmpfs };
const measuredOn: string = machine();
const [inMemory, onDisk]: Row[][] = [[], []];

for (const name of named.length > 0 ? named : Object.keys(SECTIONS)) {
  for (const [parent, rows] of [
    [tmpfs, inMemory],
    [disk, onDisk],
  ] as const) {
    console.error(`Measuring ${name} on ${parent === tmpfs ? "tmpfs" : "disk"}`);
    const place: Place = { ...tools, directory: mkdtempSync(join(parent, `${name}-`)), isDisk: parent === disk };
    rows.push(...(await SECTIONS[name](place)));
    rmSync(place.directory, { recursive: true });
  }
}
console.log(`\n${measuredOn}\n\n${tables(inMemory, onDisk)}`);
