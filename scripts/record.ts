// What scripts/record does: leaves runs in known states, and keeps their files.

import { execFileSync, spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { type Scratch, scratch } from "./scratch.ts";
import { call, inOrder, type Reply, type Script, serve } from "./scripted-model.ts";
import { config, mulTest, objective, plan, project, rightMul, story, wrongMul } from "./story.ts";

const banyan: string = resolve(process.argv[2]);
const top: string = fs.realpathSync(join(import.meta.dirname, ".."));

interface Scene {
  /** In place of the story's builder. */
  builder?: Script;
  play(place: Scratch): Promise<void>;
}

const red: Reply[] = [[call("write", mulTest)], "The test for mul is written."];

const completed: Scene = {
  async play({ run }: Scratch): Promise<void> {
    await run([banyan, "run", objective], 3);
    await run([banyan, "approve"]);
    await run([banyan, "solutions", "promote"]);
  },
};

const waiting: Scene = { play: ({ run }: Scratch): Promise<void> => run([banyan, "run", objective], 3) };

const failed: Scene = {
  builder: inOrder(...red, [call("write", wrongMul)], "I added mul.", "I see nothing wrong with it."),
  play: ({ run }: Scratch): Promise<void> => run([banyan, "run", objective, "--auto"], 1),
};

/** Killed outright while the builder, with a wrong mul on disk, waits for the model. */
function interrupted(): Scene {
  const replies: Reply[] = [...red, [call("write", wrongMul)]];
  let kill = (): void => {};
  return {
    builder(): Reply | Promise<Reply> {
      const reply = replies.shift();
      return reply ?? new Promise<Reply>(kill);
    },
    async play({ repo, env }: Scratch): Promise<void> {
      const child = spawn(banyan, ["run", objective, "--auto"], { cwd: repo, env, stdio: ["ignore", "pipe", "pipe"] });
      kill = (): void => void child.kill("SIGKILL");
      child.stdout.pipe(process.stdout);
      child.stderr.pipe(process.stderr);
      const [, signal] = await once(child, "close");
      if (signal !== "SIGKILL") throw new Error("the run ended before it could be killed");
    },
  };
}

const hosted: Scene = {
  async play({ repo, run }: Scratch): Promise<void> {
    await run([banyan, "run", objective, "--hosted"]);
    fs.writeFileSync(join(repo, "../plan.json"), JSON.stringify(plan));
    await run([banyan, "plan", "submit", "../plan.json"], 3);
    await run([banyan, "approve"]);
    await run([banyan, "unit", "start", "U1"]);
    fs.writeFileSync(join(repo, mulTest.path), mulTest.content);
    await run([banyan, "unit", "verify", "U1"]);
  },
};

/** Saves the story's plan beside the repository, with these fields in its unit. */
function planWith(repo: string, fields: object): string[] {
  fs.writeFileSync(join(repo, "../plan.json"), JSON.stringify({ ...plan, units: [{ ...plan.units[0], ...fields }] }));
  return ["--plan", "../plan.json"];
}

/** The unit skips an old test, so that there is an approval to keep. */
const verified: Scene = {
  async play({ repo, run }: Scratch): Promise<void> {
    const old = "test/add.test.mjs";
    const given = planWith(repo, { files: [...plan.units[0].files, old], tdd: "trivial" });
    await run([banyan, "run", objective, "--hosted", "--auto", ...given]);
    await run([banyan, "unit", "start", "U1"]);
    for (const { path, content } of [mulTest, rightMul]) fs.writeFileSync(join(repo, path), content);
    fs.writeFileSync(join(repo, old), project[old].replace('test("add"', 'test.skip("add"'));
    await run([banyan, "unit", "verify", "U1"], 3);
    await run([banyan, "approve"]);
    await run([banyan, "review", "submit", "U1", "--verdict", "pass", "--summary", "It multiplies", "--as", "reviewer"]);
  },
};

const checkpoint: Scene = {
  builder: inOrder([call("write", mulTest), call("write", rightMul)], "I added mul."),
  async play({ repo, run }: Scratch): Promise<void> {
    const given = planWith(repo, { tdd: "trivial", checkpoint: "done" });
    await run([banyan, "run", objective, "--auto", "--jobs", "2", ...given], 3);
  },
};

/** U1 is committed, the person edits the README, and U2 is verified and waits. */
const outsideEdit: Scene = {
  async play({ repo, run }: Scratch): Promise<void> {
    const notes = { id: "U2", title: "Add notes", files: ["NOTES.md"], tdd: "trivial", checkpoint: "done" };
    const units = [{ ...plan.units[0], tdd: "trivial" }, notes];
    fs.writeFileSync(join(repo, "../plan.json"), JSON.stringify({ ...plan, units }));
    await run([banyan, "run", objective, "--hosted", "--auto", "--commit", "--plan", "../plan.json"]);
    const build = async (id: string, files: { path: string; content: string }[], status: number): Promise<void> => {
      await run([banyan, "unit", "start", id]);
      for (const { path, content } of files) fs.writeFileSync(join(repo, path), content);
      await run([banyan, "unit", "verify", id], status);
      await run([banyan, "review", "submit", id, "--verdict", "pass", "--summary", "Sound", "--as", "reviewer"]);
    };
    await build("U1", [mulTest, rightMul], 0);
    await run([banyan, "unit", "finish", "U1"]);
    fs.appendFileSync(join(repo, "README.md"), "\nEdited by hand.\n");
    await build("U2", [{ path: "NOTES.md", content: "mul multiplies.\n" }], 0);
  },
};

const noWorkflow: Scene = {
  async play({ run }: Scratch): Promise<void> {
    await run([banyan, "new-run", "survey", "--objective", "Find what the calculator lacks"]);
    await run([banyan, "question", "add", "Should div round?"]);
    for (const [child, task] of [
      ["scout", "List the functions"],
      ["tester", "List the tests"],
    ]) {
      const owed = ["--artifact", `briefs/${child}.md`];
      await run([banyan, "unit", "add", `${child}-brief`, "--owner", child, ...owed]);
      await run([banyan, "envelope", "issue", child, "--objective", task, ...owed]);
      await run([banyan, "progress", "reading the calculator", "--as", child]);
    }
    await run([banyan, "artifact", "put", "briefs/scout.md", "There is only add.", "--as", "scout"]);
    await run([banyan, "unit", "set", "scout-brief", "--status", "done", "--as", "scout"]);
    await run([banyan, "envelope", "close", "scout"]);
  },
};

const example: Scene = {
  async play(place: Scratch): Promise<void> {
    await completed.play(place);
    const solution = (fields: Record<string, string>): Promise<void> => {
      const flags = Object.entries(fields).flatMap(([name, value]: [string, string]) => [`--${name}`, value]);
      return place.run([banyan, "solutions", "new", "--module", "calculator", "--severity", "low", ...flags]);
    };
    await solution({
      title: "Choose test numbers that tell the operators apart",
      "problem-type": "best_practice",
      component: "testing_framework",
      "applies-when": "Testing a new function of two numbers",
      tag: "tests,arithmetic",
      body: "With 2 and 2, a sum, a product and a power are all 4. `test/add.test.mjs` uses 2 and 3, where they differ.",
    });
    await solution({
      title: "Run one test file while working on one function",
      "problem-type": "workflow_issue",
      component: "development_workflow",
      "applies-when": "Writing the verify command of a unit",
      tag: "tests,verify",
      body: "Name the file, as in `node --test test/mul.test.mjs`. The whole suite runs before and after the units anyway.",
    });
  },
};

/** Plays a scene in a new repository, which `keep` may then read. */
async function record(scene: Scene, keep: (place: Scratch) => void): Promise<void> {
  const model = await serve({ ...story(), ...(scene.builder && { builder: scene.builder }) });
  try {
    const place = await scratch(model, project);
    await place.run([banyan, "init"]);
    fs.appendFileSync(join(place.repo, ".banyan/config.yaml"), `\n${config}`);
    await place.run(["git", "add", "--all"]);
    await place.run(["git", "commit", "--quiet", "--message", "Configure Banyan"]);
    await scene.play(place);
    keep(place);
    fs.rmSync(dirname(place.repo), { recursive: true });
  } finally {
    model.close();
  }
}

const sha256 = (text: string): string => createHash("sha256").update(text).digest("hex");

/** A state's seal is the hash of the file with the seal left empty. */
function resealed(state: string): string {
  const seal = /(?<="seal": ")\w*/;
  return state.replace(seal, sha256(state.replace(seal, "")));
}

/** Copies a folder with neutral paths in place of this machine's, and the hashes that follow from that. */
function copyOut(repo: string, folder: string, into: string, wanted: (name: string) => boolean = () => true): void {
  const entries = fs.readdirSync(join(repo, folder), { recursive: true, withFileTypes: true });
  const files = entries
    .filter((entry: fs.Dirent) => entry.isFile())
    .map((entry: fs.Dirent) => {
      const path = join(entry.parentPath, entry.name);
      const real = fs.readFileSync(path, "utf8");
      const neutral = real
        .replaceAll(join(repo, "../home"), "/example/user")
        .replaceAll(dirname(repo), "/example")
        .replaceAll(top, "/example/banyan");
      return { name: relative(join(repo, folder), path), real, neutral };
    });
  for (const { name, neutral } of files.filter((file) => wanted(file.name))) {
    const text = files.reduce((text, file) => text.replaceAll(sha256(file.real), sha256(file.neutral)), neutral);
    fs.mkdirSync(dirname(join(into, name)), { recursive: true });
    fs.writeFileSync(join(into, name), name.endsWith("/state.json") ? resealed(text) : text);
  }
}

/** Bundles every ref, the uncommitted work as the tree `refs/uncommitted`, and a unit's worktree as `refs/worktrees/ID`. */
function bundle({ repo, env }: Scratch, file: string): void {
  const git = (...args: string[]): string => execFileSync("git", args, { cwd: repo, env, encoding: "utf8" }).trim();
  for (const [, place] of git("worktree", "list", "--porcelain").matchAll(/^worktree (.*)$/gm)) {
    git("-C", place, "add", "--all");
    const name = place === repo ? "refs/uncommitted" : `refs/worktrees/${basename(place)}`;
    git("update-ref", name, git("-C", place, "write-tree"));
  }
  git("bundle", "create", "--quiet", file, "--all");
}

if (process.argv[3] === "example") {
  const into = join(top, ".banyan.example");
  await record(example, ({ repo }: Scratch): void => {
    for (const old of ["runs", "solutions"]) fs.rmSync(join(into, old), { recursive: true, force: true });
    copyOut(repo, ".banyan", into, (name: string) => !/\.lock$|\/\.changes$|\/sessions\//.test(name));
  });
} else if (process.argv[3] === "runs") {
  const version = execFileSync(banyan, ["--version"], { encoding: "utf8" }).trim().split(" ")[1];
  const release = join(top, "tests/fixtures/runs", version);
  const scenes = {
    completed,
    waiting,
    failed,
    interrupted: interrupted(),
    hosted,
    "no-workflow": noWorkflow,
    verified,
    checkpoint,
    "outside-edit": outsideEdit,
  };
  for (const [name, scene] of Object.entries(scenes)) {
    // A run that has been recorded is frozen.
    if (fs.existsSync(join(release, name))) continue;
    await record(scene, (place: Scratch): void => {
      copyOut(place.repo, ".banyan/runs", join(release, name, "runs"), (file) => !file.startsWith(".worktrees/"));
      bundle(place, join(release, name, "git.bundle"));
    });
  }
} else {
  console.error("usage: scripts/record example|runs");
  process.exitCode = 2;
}
