// Pi on its own: no keeper, no questions and no extension.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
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
