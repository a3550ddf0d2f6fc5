// Four everyday jobs on a real project, with the commands that the skills give, each through the guard.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { delimiter, dirname, resolve } from "node:path";
import { type Scratch, writeAll } from "../scratch.ts";
import { type ScriptedModel, serve } from "../scripted-model.ts";
import { cachetools, card, code, test, UNITTEST } from "./cachetools.ts";
import { names, type Place } from "./place.ts";
import type { Row } from "./tables.ts";

const FUNC: string = "src/cachetools/func.py";

/** An agent's shell, which counts its calls of Banyan and the bytes of Banyan's that it reads. */
class Shell {
  calls: number = 0;
  bytes: number = 0;
  scratch: Scratch;

  constructor(scratch: Scratch) {
    this.scratch = scratch;
  }

  /** With no guard, and not counted. */
  person(command: string, exit: number = 0, input: string = ""): string {
    const { repo, env } = this.scratch;
    const { status, stdout, stderr } = spawnSync("sh", ["-ec", command], { cwd: repo, env, input, encoding: "utf8" });
    assert.equal(status, exit, `${command}\n${stdout}${stderr}`);
    return stdout + stderr;
  }

  agent(command: string, exit: number = 0): string {
    const hook = { hook_event_name: "PreToolUse", cwd: this.scratch.repo, tool_name: "Bash", tool_input: { command } };
    assert.equal(this.person("banyan guard --host claude", 0, JSON.stringify(hook)), "", command);
    const said: string = this.person(command, exit);
    if (command.startsWith("banyan ")) {
      this.calls++;
      this.bytes += Buffer.byteLength(said);
    }
    return said;
  }

  read(path: string): string {
    const text: string = readFileSync(resolve(this.scratch.repo, path), "utf8");
    this.bytes += Buffer.byteLength(text);
    return text;
  }
}

const JOBS: Record<string, (shell: Shell) => void> = {
  "A one-line fix"(shell: Shell): void {
    shell.agent(`banyan run "Keep entries for 15 minutes" --hosted --workflow quick --files ${FUNC}`);
    shell.agent(`sed -i s/ttl=600/ttl=900/ ${FUNC}`);
    assert.match(shell.agent("banyan next"), /completed/);
  },

  "A bug hunt"(shell: Shell): void {
    shell.person(`${code("twice", 3)}; git add --all; git commit -qm "Add twice"`);
    shell.agent('banyan run "twice(3) is 9" --hosted --workflow fix');
    shell.agent(test("twice"));
    const repro: string = `--repro "${UNITTEST.join(" ")} tests.test_twice" --prints "9 != 6"`;
    shell.agent(`banyan diagnose ${repro} --cause "It triples" --evidence "1 gives 3" --files src/cachetools/twice.py`);
    shell.agent(code("twice"));
    assert.match(shell.agent("banyan next"), /completed/);
  },

  "The review of a branch, by two reviewers"(shell: Shell): void {
    shell.person(`git switch -qc topic; ${code("twice", 3)}; git add --all; git commit -qm "Add twice"`);
    const argv: string[] = [UNITTEST[0], "-c", "from cachetools.twice import *; assert twice(3) == 6"];
    const finding = { severity: "P1", where: "src/cachetools/twice.py:2", problem: "It triples" };
    const findings: string = JSON.stringify([{ ...finding, repro: { argv, prints: "AssertionError" } }]);
    const briefs = [...shell.agent("banyan review start --hosted").matchAll(/^- (.*)/gm)];
    assert.equal(briefs.length, 2);
    for (const [, brief] of briefs) {
      const [submit] = shell.read(brief).match(/^banyan review submit.*/m) as string[];
      shell.agent(`${submit.replace("pass|flag", "flag")}\n${findings}\nEND`);
    }
    assert.match(shell.agent("banyan next", 1), /confirmed/);
    shell.agent("banyan findings");
  },

  "Leading three parallel units, each reviewed"(shell: Shell): void {
    const units = names(3).map((name: string) => ({ ...card(name), id: name }));
    writeAll(shell.scratch.top, { "plan.json": JSON.stringify({ decision: "build", summary: "Add them", units }) });
    shell.agent('banyan run "Add three functions" --hosted --jobs 3');
    shell.agent("banyan plan submit ../plan.json", 3);
    shell.person("banyan approve");
    shell.agent("banyan next");
    const envelopes: string[] = units.map(({ id }) => shell.agent(`banyan envelope issue builder-${id} --unit ${id}`));
    for (const [at, { id }] of units.entries()) {
      shell.agent(`banyan next --as builder-${id}`);
      shell.agent(`cd ${envelopes[at].match(/^worktree: *(.*)/m)?.[1]} && ${code(id)} && ${test(id)}`);
      shell.agent(`banyan unit verify ${id} --as builder-${id}`);
      shell.agent(`banyan envelope issue reviewer-${id} --review ${id}`);
      shell.agent(`banyan next --as reviewer-${id}`);
      shell.agent(`banyan review submit ${id} --verdict pass --summary "It doubles" --as reviewer-${id}`);
      shell.agent(`banyan unit finish ${id} --as builder-${id}`);
    }
    assert.match(shell.agent("banyan next"), /completed/);
  },
};

export async function hosted(place: Place): Promise<Row[]> {
  const none: ScriptedModel = await serve({});
  none.close();
  const rows: Row[] = [];
  for (const [Job, play] of Object.entries(JOBS)) {
    const shell: Shell = new Shell(await cachetools(place, none, ""));
    shell.scratch.env.PATH = [dirname(place.banyan), shell.scratch.env.PATH].join(delimiter);
    play(shell);
    rows.push({ Job, "Calls of Banyan": `${shell.calls}`, "Bytes of Banyan's text": shell.bytes.toLocaleString("en") });
  }
  return rows;
}
