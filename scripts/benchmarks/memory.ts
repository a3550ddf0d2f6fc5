// Banyan's own peak memory while a real Pi sends it 200 MB: streamed text, and commands that flood.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import type { Scratch } from "../scratch.ts";
import { call, type Reply, type ScriptedModel, serve } from "../scripted-model.ts";
import { CONFIG, CONFIG_PATH, type Place, plan, project, source, test, times } from "./place.ts";
import type { Row } from "./tables.ts";

const STREAM_BYTES: number = 200e6;

export async function memory(place: Place): Promise<Row[]> {
  const [wrapper, copy, keeper, planFile] = ["pi", "stream", "keeper", "plan.json"].map((name: string): string =>
    join(place.directory, name),
  );
  // `tee` shows how much Pi has really sent.
  const script: string = 'here=$(dirname "$0")\necho $PPID >"$here/keeper"\nexec pi "$@" > >(tee "$here/stream")\n';
  writeFileSync(wrapper, `#!/usr/bin/env bash\n${script}`, { mode: 0o755 });
  writeFileSync(keeper, "");
  writeFileSync(planFile, plan(["part"]));

  const ending: Reply[] = [
    [
      call("write", { path: "src/part.mjs", content: source("part") }),
      call("write", { path: "test/part.test.mjs", content: test("part") }),
    ],
    "It is done.",
  ];
  const flood: Reply = {
    pieces: times(50_000, (at: number): string => `thought number ${at} `),
    calls: [call("bash", { command: "yes 'one more line of a noisy build' | head -c 20000000" })],
  };
  const builder = (): Reply => (statSync(copy).size < STREAM_BYTES ? flood : (ending.shift() ?? ""));
  const model: ScriptedModel = await serve({ builder });
  const config: string = `${CONFIG}review: false\npi: ${JSON.stringify(wrapper)}\n`;
  const { repo, env }: Scratch = await project(place, { [CONFIG_PATH]: config }, model);

  const args: string[] = ["run", "Add the function", "--auto", "--json", "--plan", planFile];
  const banyan = spawn(place.banyan, args, { cwd: repo, env, stdio: ["ignore", "pipe", "ignore"] });
  // What `wait4` reports would be Pi's peak, since it covers every descendant.
  let [own, kept]: number[] = [0, 0];
  const watch = setInterval((): void => {
    own = Math.max(own, peakMb(`${banyan.pid}`));
    kept = Math.max(kept, peakMb(readFileSync(keeper, "utf8").trim()));
  }, 5);
  try {
    const [stdout] = await Promise.all([text(banyan.stdout), once(banyan, "exit")]);
    assert.equal(JSON.parse(stdout).data?.status, "completed", stdout);
  } finally {
    clearInterval(watch);
    model.close();
  }
  const sent: number = statSync(copy).size;
  assert(sent >= STREAM_BYTES && own > 0 && kept > 0);
  const work: string = `Banyan and its keeper, while Pi sends ${(sent / 1e6).toFixed(0)} MB`;
  return [{ Work: work, "Peak memory": `${(own + kept).toFixed(0)} MB` }];
}

/** The kernel's high-water mark, or 0 for a process that is gone. */
function peakMb(pid: string): number {
  try {
    return (Number(readFileSync(`/proc/${pid}/status`, "utf8").match(/^VmHWM:\s*(\d+)/m)?.[1] ?? 0) * 1024) / 1e6;
  } catch {
    return 0;
  }
}
