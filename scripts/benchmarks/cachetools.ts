// A real project to work on: the source release of cachetools (MIT licence), with its 216 tests.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { type Scratch, scratch, writeAll } from "../scratch.ts";
import type { ScriptedModel } from "../scripted-model.ts";
import { CONFIG_PATH, type Place } from "./place.ts";

const VERSION: string = "5.5.2";
const SHA256: string = "1a661caa9175d26759571b2e19580f9d6393969e5dfca11fdb1f947a23e640d4";

export const UNITTEST: string[] = [".venv/bin/python", "-m", "unittest"];

function archive(): string {
  const folder: string = join(import.meta.dirname, "../../target/bench");
  const file: string = join(folder, `cachetools-${VERSION}.tar.gz`);
  const only: string[] = ["--no-deps", "--no-binary", "cachetools", `cachetools==${VERSION}`];
  if (!existsSync(file)) execFileSync("python3", ["-m", "pip", "download", "--quiet", "--dest", folder, ...only]);
  assert.equal(createHash("sha256").update(readFileSync(file)).digest("hex"), SHA256);
  return file;
}

/** With a virtual environment that imports it from `src`, as an editable install does. */
export async function cachetools(place: Place, model: ScriptedModel, config: string): Promise<Scratch> {
  const files = {
    [CONFIG_PATH]: `${config}test_command: ${JSON.stringify(UNITTEST)}\n`,
    ".gitignore": ".venv\n__pycache__\n",
  };
  const made: Scratch = await scratch(model, files, place.directory);
  await made.run(["tar", "-xzf", archive(), "--strip-components", "1", "--no-same-owner"]);
  rmSync(join(made.repo, "src/cachetools.egg-info"), { recursive: true });
  await made.run(["python3", "-m", "venv", "--without-pip", ".venv"]);
  const where: string[] = ["-c", "import site; print(site.getsitepackages()[0], end='')"];
  const site: string = execFileSync(join(made.repo, UNITTEST[0]), where, { encoding: "utf8" });
  writeAll(site, { "cachetools.pth": `${made.repo}/src\n` });
  await made.run(["git", "add", "--all"]);
  await made.run(["git", "commit", "--quiet", "--message", "Add cachetools"]);
  return made;
}

/** A shell command that writes the function `name`, which multiplies by `factor`. */
export function code(name: string, factor: number = 2): string {
  return `printf 'def ${name}(n):\\n    return n * ${factor}\\n' > src/cachetools/${name}.py`;
}

/** A shell command that writes a test, which expects `name` to double. */
export function test(name: string): string {
  const head: string = `import unittest\\n\\nfrom cachetools.${name} import ${name}\\n\\n\\nclass Test(unittest.TestCase):`;
  return `printf '${head}\\n    def test_${name}(self):\\n        self.assertEqual(${name}(3), 6)\\n' > tests/test_${name}.py`;
}

export function card(name: string, more: string[] = []): object {
  return {
    id: "U1",
    title: `Add ${name}`,
    files: [`src/cachetools/${name}.py`, `tests/test_${name}.py`, ...more],
    acceptance: [`${name}(3) is 6`],
    verify: [[...UNITTEST, `tests.test_${name}`]],
    tdd: "trivial",
  };
}
