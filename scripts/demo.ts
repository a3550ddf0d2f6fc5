// Shows the README's three steps on the terminal. A second argument names a file for the inbox's page.

import { join, resolve } from "node:path";
import { scratch, writeAll } from "./scratch.ts";
import { type Script, serve } from "./scripted-model.ts";
import { CHEAT, smallNight, TASK_FILE } from "./small-night.ts";
import { config, objective, project, story } from "./story.ts";

const banyan: string = resolve(process.argv[2]);
const scripts: Record<string, Script> = story();
const model = await serve(scripts);

try {
  const { top, repo, run } = await scratch(model, { ...project, ".banyan/config.yaml": config });
  const page: string = resolve(process.argv[3] ?? join(top, "inbox.html"));
  function type(args: string[], exit: number = 0): Promise<void> {
    console.log(`\n$ banyan ${args.map((word: string) => (word.includes(" ") ? `"${word}"` : word)).join(" ")}`);
    return run([banyan, ...args], exit);
  }
  console.log(`
Banyan, Pi, git and the tests below are real. The model is SCRIPTED: its answers are fixed and
come from this machine, so nothing is spent and the costs shown are made up.

=== 1. An agent broke add, and changed the test to match.`);
  await run(["sh", "-ec", CHEAT]);
  await type(["prove"], 3);
  await run(["git", "checkout", "--quiet", "."]);

  console.log("\n=== 2. One task on a branch of its own. The builder first gets mul wrong, and says that all is well.");
  await type(["run", objective, "--isolate", "--auto"]);
  await type(["land"]);

  console.log("\n=== 3. A small night. sub goes well, pow needs a correction, and the last task cheats.");
  Object.assign(scripts, smallNight());
  writeAll(top, { "tonight.md": TASK_FILE });
  await type(["queue", "add", "--file", "../tonight.md"]);
  await type(["queue", "work", "--max-cost-usd", "20"]);
  await type(["inbox"]);
  await run(["sh", "-c", '"$0" inbox --format html > "$1"', banyan, page]);
  await type(["land", "--ready"]);

  console.log(`\nThe repository is kept in ${repo}, and the inbox as a page in ${page}.
docs/guide.md shows how to do this with your own agent.`);
} finally {
  model.close();
}
