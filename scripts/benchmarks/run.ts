// A whole driven run (plan, then red, green and a review for each unit), against just the Pi
// processes and the checks that it needs. The model answers at once, so nothing hides an overhead.

import assert from "node:assert/strict";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Scratch } from "../scratch.ts";
import { type ChatRequest, call, type Reply, type ScriptedModel, serve } from "../scripted-model.ts";
import { barePi } from "./bare-pi.ts";
import { CLEAN } from "./driven.ts";
import { type Job, measure, median } from "./measure.ts";
import { names, type Place, plan, project, source, test } from "./place.ts";
import { againstBaseline, type Row } from "./tables.ts";

const ROUNDS: number = 3;

/** One Pi process. */
interface Agent {
  model: string;
  session: string;
  replies: Reply[];
}

export async function run(place: Place): Promise<Row[]> {
  return [await compare(place, 1), await compare(place, 3)];
}

/** Plans and verdicts are final messages, which Pi can give without Banyan's tools. */
function story(units: number): (Agent | Job)[] {
  const look: Reply = [call("read", { path: "src/twice.mjs" })];
  const write = (path: string, content: string): Reply => [call("write", { path, content })];
  const suite: Job = { argv: ["node", "--test"], answer: /fail 0/ };
  const unit = (name: string): (Agent | Job)[] => {
    const argv: string[] = ["node", "--test", `test/${name}.test.mjs`];
    return [
      { model: "builder", session: name, replies: [look, write(argv[2], test(name)), "The test is written."] },
      { argv, exit: 1, answer: /fail 1/ },
      { model: "builder", session: name, replies: [write(`src/${name}.mjs`, source(name)), "It is done."] },
      { argv, answer: /pass 1/ },
      { model: "reviewer", session: `review-${name}`, replies: ['{"verdict": "pass", "summary": "It doubles."}'] },
    ];
  };
  const planned: string = plan(names(units), () => ({ tdd: "new-feature" }));
  return [{ model: "planner", session: "plan", replies: [look, planned] }, suite, ...names(units).flatMap(unit), suite];
}

async function compare(place: Place, units: number): Promise<Row> {
  const steps: (Agent | Job)[] = story(units);
  const agents: Agent[] = steps.filter((step: Agent | Job) => "model" in step);
  const replies: Reply[] = agents.flatMap((agent: Agent): Reply[] => agent.replies);
  const script = (): Reply => replies[model.requests.length - 1];
  const model: ScriptedModel = await serve({ planner: script, builder: script, reviewer: script });
  const scratch: Scratch = await project(place, {}, model);

  /** Checks that the model was asked all that the story holds and no more, and returns the prompts. */
  async function reset(): Promise<string[]> {
    const requests: ChatRequest[] = model.requests.splice(0);
    const prompts: string[] = requests.flatMap(({ messages }: ChatRequest): string[] => {
      const { role, content } = messages[messages.length - 1];
      return role === "user" ? [(content as { text: string }[])[0].text] : [];
    });
    assert.deepEqual([requests.length, prompts.length], [replies.length, agents.length]);
    await measure(place, scratch, [CLEAN]);
    return prompts;
  }

  async function driven(): Promise<number> {
    let directory: string = "";
    function completed(stdout: string): boolean {
      const { data } = JSON.parse(stdout);
      directory = data.run_dir;
      return data.status === "completed" && data.units.length === units;
    }
    const argv: string[] = [place.banyan, "run", "Add the functions", "--auto", "--json"];
    const [{ ms }] = await measure(place, scratch, [{ argv, answer: completed }]);
    const checks: string[] = readdirSync(join(directory, "receipts")).filter((name: string) => name.endsWith(".log"));
    // Running the tests both ways takes more, which count against Banyan.
    assert(checks.length >= steps.length - agents.length);
    return ms;
  }

  /** The sum of the processes' own times, without the gaps between them. */
  async function bare(prompts: string[]): Promise<number> {
    const sessions: string = mkdtempSync(join(scratch.top, "sessions-"));
    let ms: number = 0;
    for (const step of steps) {
      if ("argv" in step) {
        ms += (await measure(place, scratch, [step]))[0].ms;
        continue;
      }
      const tools: string = step.model === "builder" ? "read,bash,edit,write" : "read,bash";
      const began: number = performance.now();
      await barePi(scratch, sessions, { ...step, tools, message: prompts[agents.indexOf(step)] });
      ms += performance.now() - began;
    }
    rmSync(sessions, { recursive: true });
    return ms;
  }

  const [own, baseline]: number[][] = [[], []];
  try {
    // The first round is not counted: it fills Node's cache of compiled code.
    for (let round: number = 0; round <= ROUNDS; round++) {
      own.push(await driven());
      baseline.push(await bare(await reset()));
      await reset();
    }
  } finally {
    model.close();
  }
  const work: string = `\`run\`, ${units === 1 ? "1 unit" : `${units} units`}`;
  const bareWork: string = `Its ${agents.length} Pi processes and ${steps.length - agents.length} checks`;
  return againstBaseline(work, median(own.slice(1)), bareWork, median(baseline.slice(1)), 1.15);
}
