// The commands that hooks and agents call all day, against the cost of starting git.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Scratch } from "../scratch.ts";
import { ANYTHING, interleave, type Job, measure, NOTHING } from "./measure.ts";
import { names, type Place, plan, project, times } from "./place.ts";
import { againstBaseline, type Row } from "./tables.ts";

const ROUNDS: number = 200;
const READS: string = "git log --oneline -20 -- src | grep -i fix && rg -n 'twice\\(' src test | head -40";

export async function calls(place: Place): Promise<Row[]> {
  const { banyan } = place;
  const scratch: Scratch = await project(place);
  const rows: Row[] = [];
  async function compare(work: string, target: number, job: Job): Promise<void> {
    const git: Job = { argv: ["git", "--version"], answer: /^git version / };
    const [baseline, own] = await interleave(place, scratch, ROUNDS, [git, job]);
    rows.push(againstBaseline(work, own.ms, "`git --version`", baseline.ms, target));
  }
  function guard(name: string, command: string, answer: RegExp): Job {
    const stdin: string = join(scratch.top, `${name}.json`);
    const hook = { hook_event_name: "PreToolUse", session_id: "one", cwd: scratch.repo, tool_name: "Bash" };
    writeFileSync(stdin, JSON.stringify({ ...hook, tool_input: { command } }));
    return { argv: [banyan, "guard", "--host", "claude"], stdin, answer };
  }

  // Silence is also what an unbound guard gives. Only the parser can find the fault in the same
  // line with one more command, so that denial proves that the silence was a verdict.
  await measure(place, scratch, [
    { argv: [banyan, "run", "Add the functions", "--hosted", "--auto"], answer: /step plan/ },
    guard("writes", `${READS} && git stash`, /"deny".*step plan is read-only/),
  ]);
  await compare("`guard` on a shell command", 2, guard("reads", READS, NOTHING));

  const planFile: string = join(scratch.top, "plan.json");
  writeFileSync(planFile, plan(names(5)));
  const log: Job = { argv: [banyan, "log", "Read the parser and its tests"], answer: NOTHING };
  await measure(place, scratch, [
    { argv: [banyan, "plan", "submit", planFile], answer: ANYTHING },
    { argv: [banyan, "unit", "start", "U1"], answer: ANYTHING },
    ...times(50, (): Job => log),
  ]);
  await compare("`status`", 3, { argv: [banyan, "status"], answer: /U1.*in-progress[\s\S]*U5.*pending/ });
  await compare("`log`", 3, log);
  const logged = (ledger: string): boolean => ledger.split("Read the parser").length - 1 === 50 + ROUNDS + 1;
  await measure(place, scratch, [{ argv: [banyan, "show"], answer: logged }]);

  const opened: Set<string> = new Set();
  await compare("`new-run`", 4, {
    argv: [banyan, "new-run", "add-login", "--objective", "Let people sign in"],
    answer(stdout: string): boolean {
      const path: string = JSON.parse(stdout).ledger_path;
      opened.add(path);
      return readFileSync(path, "utf8").includes("Let people sign in");
    },
  });
  assert.equal(opened.size, ROUNDS + 1);
  return rows;
}
