// What scripts/check-install asks of an installed binary, in a scratch home.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { scratch } from "./scratch.ts";
import { serve } from "./scripted-model.ts";
import { config, objective, project, story } from "./story.ts";

const banyan: string = resolve(process.argv[2]);
const top: string = join(import.meta.dirname, "..");

/** Every file's text by its path, through links. */
function texts(folder: string, prefix: string = ""): [string, string][] {
  return readdirSync(folder).flatMap((name: string): [string, string][] => {
    const path = join(folder, name);
    return statSync(path).isDirectory()
      ? texts(path, `${prefix}${name}/`)
      : [[prefix + name, readFileSync(path, "utf8")]];
  });
}

const model = await serve(story());
try {
  const { repo, env, run } = await scratch(model, { ...project, ".banyan/config.yaml": config });
  const printed = (...args: string[]): string => execFileSync(banyan, args, { cwd: repo, env, encoding: "utf8" });

  await run([banyan, "install-skill"]);
  const installed = new Map(texts(join(env.HOME as string, ".agents/skills")));
  const skills = texts(join(top, "plugin/skills"));
  assert.ok(skills.length > 0);
  for (const [name, text] of skills)
    assert.equal(installed.get(name), text, `${name} is not installed as it is shipped`);

  await run([banyan, "doctor"]);
  await run([banyan, "run", objective, "--isolate"], 3);
  await run([banyan, "approve"]);
  const { status, branch } = JSON.parse(printed("status", "--json")).data;
  assert.equal(status, "completed");
  assert.equal(JSON.parse(printed("prove", "--head", branch, "--json")).data.evidence, "shown");
  await run([banyan, "land"]);
  assert.match(readFileSync(join(repo, "src/calc.mjs"), "utf8"), /a \* b/);
  assert.match(printed("man"), /^\.TH BANYAN 1/m);
  rmSync(dirname(repo), { recursive: true });
} finally {
  model.close();
}
