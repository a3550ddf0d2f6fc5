// Banyan's side inside the user's own Pi. It holds no policy: it puts each event to `banyan guard`
// and carries out the answer. A binary that is missing or too old blocks nothing, and is reported once.

import { execFile } from "node:child_process";
import type { ExtensionAPI, ExtensionContext, ToolCallEventResult } from "@earendil-works/pi-coding-agent";
import { destination } from "./extension.ts";

const MESSAGE_TYPE: string = "banyan";
const TIMEOUT_MS: number = 60_000;

interface Answer {
  block?: boolean;
  reason?: string;
  context?: string;
}

function guard(input: string): Promise<string> {
  return new Promise((resolve, reject): void => {
    const child = execFile("banyan", ["guard", "--host", "pi"], { timeout: TIMEOUT_MS }, (error, stdout): void =>
      error ? reject(error) : resolve(stdout),
    );
    // A guard that ends before reading is judged by its exit alone.
    child.stdin?.on("error", (): void => {}).end(input);
  });
}

export default function (pi: ExtensionAPI): void {
  let warned: boolean = false;
  let challenged: boolean = false;

  async function ask(ctx: ExtensionContext, event: string, fields: Record<string, unknown>): Promise<Answer> {
    const common = { hook_event_name: event, session_id: ctx.sessionManager.getSessionId(), cwd: ctx.cwd };
    try {
      return JSON.parse((await guard(JSON.stringify({ ...common, ...fields }))).trim() || "{}");
    } catch (error: unknown) {
      if (!warned) ctx.ui.notify(`Banyan's guard did not run; put a current banyan on PATH. ${error}`, "warning");
      warned = true;
      return {};
    }
  }

  async function brief(ctx: ExtensionContext, source: string): Promise<void> {
    const { context }: Answer = await ask(ctx, "SessionStart", { source });
    if (context) pi.sendMessage({ customType: MESSAGE_TYPE, content: context, display: true }, { triggerTurn: false });
  }

  pi.on("tool_call", async (event, ctx): Promise<ToolCallEventResult | undefined> => {
    const input: Record<string, unknown> = event.input;
    let asked: Record<string, unknown>;
    if (event.toolName === "bash") asked = { command: input.command };
    else if (["write", "edit"].includes(event.toolName)) asked = { path: destination(input.path as string, ctx.cwd) };
    else return undefined;
    const { block, reason }: Answer = await ask(ctx, "PreToolUse", { tool_name: event.toolName, tool_input: asked });
    return block ? { block, reason } : undefined;
  });

  pi.on("session_start", (event, ctx): Promise<void> => brief(ctx, event.reason));
  pi.on("session_compact", (_event, ctx): Promise<void> => brief(ctx, "compact"));

  pi.on("agent_before_settle", async (event, ctx) => {
    if (event.outcome !== "completed") return undefined;
    const { block, reason = "" }: Answer = await ask(ctx, "Stop", { stop_hook_active: challenged });
    if (!block) return undefined;
    challenged = true;
    const challenge = { type: "custom_message" as const, customType: MESSAGE_TYPE, content: reason, display: true };
    return { entries: [...event.entries, challenge], continue: true };
  });
  pi.on("agent_settled", (): void => {
    challenged = false;
  });
}
