// Runs the chosen sections of scripts/bench and prints their tables.

import { execFileSync } from "node:child_process";
import { copyFileSync, mkdtempSync, rmSync } from "node:fs";
import { availableParallelism, cpus, loadavg, release, totalmem } from "node:os";
import { join, resolve } from "node:path";
import { boundary } from "./boundary.ts";
import { calls } from "./calls.ts";
import { hosted } from "./hosted.ts";
import { isolate } from "./isolate.ts";
import { jobs } from "./jobs.ts";
import { longPlan } from "./long-plan.ts";
import { memory } from "./memory.ts";
import { night, workers } from "./night.ts";
import type { Place } from "./place.ts";
import { prove } from "./prove.ts";
import { rollback } from "./rollback.ts";
import { run } from "./run.ts";
import { scale } from "./scale.ts";
import { search } from "./search.ts";
import { type Row, tables } from "./tables.ts";
import { tokens } from "./tokens.ts";

const SECTIONS: Record<string, (place: Place) => Promise<Row[]>> = {
  night,
  tokens,
  hosted,
  calls,
  boundary,
  rollback,
  isolate,
  search,
  prove,
  run,
  workers,
  jobs,
  memory,
  scale,
  plan: longPlan,
};

function refuse(why: string): never {
  console.error(`scripts/bench: ${why}`);
  process.exit(2);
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

const top: string = mkdtempSync(join(resolve(process.env.BENCH_DIR ?? "/dev/shm"), "banyan-bench-"));
// A fresh copy, as an install makes. How the kernel has cached a binary changes how fast it starts.
const installed: string = mkdtempSync(join(resolve(built), "installed-"));
process.on("exit", (): void => rmSync(installed, { recursive: true }));
copyFileSync(resolve(built, "banyan"), join(installed, "banyan"));
const tools = { banyan: join(installed, "banyan"), stopwatch: resolve(built, "stopwatch") };
const measuredOn: string = machine();
const rows: Row[] = [];
// A section that fails leaves its files, to be looked at.
for (const name of named.length > 0 ? named : Object.keys(SECTIONS)) {
  const place: Place = { ...tools, directory: mkdtempSync(join(top, `${name}-`)) };
  console.error(`At ${Math.round(performance.now() / 1000)} s, measuring ${name} in ${place.directory}`);
  const measured: Row[] = await SECTIONS[name](place);
  console.error(tables(measured));
  rows.push(...measured);
  rmSync(place.directory, { recursive: true });
}
rmSync(top, { recursive: true });
console.log(`\n${measuredOn} It took ${Math.ceil(performance.now() / 60_000)} minutes.\n\n${tables(rows)}`);
