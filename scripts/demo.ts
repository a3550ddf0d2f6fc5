// Tells the story of scripts/story.ts on the terminal, and prints its ledger.

import { readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { scratch } from "./scratch.ts";
import { serve } from "./scripted-model.ts";
import { config, objective, project, story } from "./story.ts";

const banyan: string = resolve(process.argv[2]);

function heading(text: string): void {
  console.log(`\n=== ${text}\n`);
}

const model = await serve(story());

try {
  const { repo, run } = await scratch(model, { ...project, ".banyan/config.yaml": config });
  console.log(`
Banyan, Pi, git and the tests below are real. The model is SCRIPTED: its answers are fixed and
come from this machine, so nothing is spent and the costs shown are made up. The builder is
scripted to write a test, which Banyan sees fail, and then to write outside its files, get mul
wrong, and claim that all tests pass. The reviewer is scripted to pass the corrected change,
and the builder then to stage a lesson.`);

  heading(`banyan run "${objective}"`);
  await run([banyan, "run", objective], 3);

  heading("banyan approve");
  await run([banyan, "approve"]);

  heading("banyan solutions promote");
  await run([banyan, "solutions", "promote"]);

  heading("git status --short");
  await run(["git", "status", "--short"]);

  const runs = join(repo, ".banyan/runs");
  for (const id of readdirSync(runs).filter((name: string) => /^\d/.test(name))) {
    heading(`.banyan/runs/${id}/ledger.md`);
    console.log(readFileSync(join(runs, id, "ledger.md"), "utf8"));
  }

  console.log(`The sample repository is kept in ${repo}

To use a real model (Pi needs Node 22):
  npm install -g @earendil-works/pi-coding-agent@1.11.0
  pi                        # /login, then /model
  cargo install --locked --path .
  cd YOUR_REPOSITORY && banyan doctor && banyan run "What you want done"`);
} finally {
  model.close();
}
