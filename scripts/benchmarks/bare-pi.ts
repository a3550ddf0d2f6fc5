// Pi on its own: no keeper, no questions, and no extension unless its loading is what is timed.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Scratch } from "../scratch.ts";

const SEALED: string[] = ["--mode", "rpc", "--no-approve", "--no-extensions", "--no-skills", "--no-prompt-templates"];

export interface Prompt {
  model: string;
  tools: string;
  /** The same id continues the same conversation. */
  session: string;
  message: string;
}

/** Returns once the agent has settled and its process is gone. */
export async function barePi({ repo, env }: Scratch, sessions: string, prompt: Prompt): Promise<void> {
  const args: string[] = [
    ...SEALED,
    ...["--session-dir", sessions, "--session-id", prompt.session],
    ...["--provider", "scripted", "--model", prompt.model, "--tools", prompt.tools],
  ];
  const pi = spawn("pi", args, { cwd: repo, env, stdio: ["pipe", "pipe", "ignore"] });
  let settled: boolean = false;
  createInterface(pi.stdout).on("line", (line: string): void => {
    if (!line.startsWith('{"type":"agent_settled"')) return;
    settled = true;
    pi.kill();
  });
  pi.stdin.write(`${JSON.stringify({ type: "prompt", message: prompt.message })}\n`);
  await once(pi, "exit");
  assert(settled, "Pi exited before its agent settled");
}

/** How much later Pi first answers when it loads Banyan's extension. */
export async function extensionMs({ top, repo, env }: Scratch): Promise<number> {
  const setup: string = join(top, "setup.json");
  writeFileSync(setup, JSON.stringify({ allowed: ["read", "bash", "edit", "write"], tools: [], tmpdir: env.TMPDIR }));
  async function untilAnswer(...args: string[]): Promise<number> {
    const began: number = performance.now();
    const pi = spawn("pi", [...SEALED, "--no-session", ...args], { cwd: repo, env: { ...env, BANYAN_PI_SETUP: setup } });
    pi.stdin.write('{"type":"get_commands"}\n');
    let answer: string = "";
    for await (answer of createInterface(pi.stdout)) if (answer.includes('"get_commands"')) break;
    const ms: number = performance.now() - began;
    assert.equal(answer.includes("banyan-supervisor"), args.length > 0, answer);
    pi.kill();
    await once(pi, "exit");
    return ms;
  }
  return (await untilAnswer("-e", join(import.meta.dirname, "../../plugin/pi/extension.ts"))) - (await untilAnswer());
}
