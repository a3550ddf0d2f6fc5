// A throwaway repository whose commands see a cleared environment, a scratch home, the pinned Pi
// and a scripted model, so that nothing of the user's is read, changed or paid for.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import type { ScriptedModel } from "./scripted-model.ts";

export interface Scratch {
  /** Holds the repository and the home, and whatever else must stay out of the repository. */
  top: string;
  repo: string;
  env: NodeJS.ProcessEnv;
  /** Runs a command in the repository, on this terminal, and throws on any other exit status. */
  run(argv: string[], expected?: number): Promise<void>;
}

/** Commits `files` to a new repository somewhere under `parent`. */
export async function scratch(
  model: ScriptedModel,
  files: Record<string, string>,
  parent: string = tmpdir(),
): Promise<Scratch> {
  const top = realpathSync(mkdtempSync(join(parent, "banyan-")));
  const repo = join(top, "repo");
  const home = join(top, "home");
  const env: NodeJS.ProcessEnv = {
    PATH: [join(import.meta.dirname, "../target/pi/node_modules/.bin"), process.env.PATH].join(delimiter),
    TERM: process.env.TERM,
    NO_COLOR: process.env.NO_COLOR,
    HOME: home,
    TMPDIR: join(home, "tmp"),
    GIT_CONFIG_NOSYSTEM: "1",
    PI_CODING_AGENT_DIR: join(home, "pi"),
    PI_OFFLINE: "1",
  };
  writeAll(repo, files);
  writeAll(home, {
    "pi/models.json": model.modelsJson,
    // A large commit would otherwise leave git packing objects in the background.
    ".gitconfig": "[user]\nname = Banyan\nemail = banyan@example.invalid\n[maintenance]\nauto = false\n",
  });
  mkdirSync(join(home, "tmp"));

  async function run([program, ...args]: string[], expected: number = 0): Promise<void> {
    const child = spawn(program, args, { cwd: repo, env, stdio: ["ignore", "inherit", "inherit"] });
    const [status] = await once(child, "exit");
    if (status !== expected) throw new Error(`${program} ${args.join(" ")} exited with ${status}, not ${expected}`);
  }
  await run(["git", "init", "--quiet", "--initial-branch=main"]);
  await run(["git", "add", "--all"]);
  await run(["git", "commit", "--quiet", "--message", "Start"]);
  return { top, repo, env, run };
}

export function writeAll(directory: string, files: Record<string, string>): void {
  for (const [name, content] of Object.entries(files)) {
    const path = join(directory, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content);
  }
}
