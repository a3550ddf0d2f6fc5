// Banyan's side inside a driven Pi. It holds no policy: before each turn, write, shell command and
// call of Banyan's own tools it asks the supervisor, and no answer means no.

import { readFileSync, readlinkSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import {
  createEditToolDefinition,
  createWriteToolDefinition,
  type ExtensionAPI,
  type ExtensionContext,
  type ToolCallEventResult,
  type ToolDefinition,
} from "@earendil-works/pi-coding-agent";

/** The title of every dialog, and the name of the command that proves this file has loaded. */
const MARKER: string = "banyan-supervisor";
const MOST_LINKS: number = 40;
const READERS: string[] = ["read", "grep", "find", "ls"];

interface Setup {
  /** Every tool that the agent may call, Banyan's own included. */
  allowed: string[];
  tools: { name: string; description: string; parameters: ToolDefinition["parameters"]; parallel: boolean }[];
  tmpdir: string;
}

type Question =
  | { kind: "turn" }
  | { kind: "other" }
  | { kind: "write"; path: string }
  | { kind: "shell"; command: string }
  | { kind: "call"; name: string; arguments: unknown };

interface Answer {
  ok: boolean;
  /** A refusal's reason, a tool's result, or the shell command to run instead. */
  text?: string;
  /** The agent gets no further turn. */
  last?: boolean;
}

async function ask(ctx: ExtensionContext, question: Question): Promise<Answer> {
  const reply: string | undefined = await ctx.ui.input(MARKER, JSON.stringify(question), { signal: ctx.signal });
  return reply === undefined ? { ok: false, text: "Banyan has stopped this agent.", last: true } : JSON.parse(reply);
}

/** The file that Pi would really write for a path as the model spelled it. */
export function destination(spelled: string, cwd: string): string {
  let path: string = spelled;
  if (path === "~" || path.startsWith("~/")) path = join(homedir(), path.slice(1));
  else if (path.startsWith("file://")) path = fileURLToPath(path);
  return followLinks(resolve(cwd, path), MOST_LINKS);
}

/** Like `realpath`, for a path whose end, or whose link's target, does not exist yet. */
function followLinks(path: string, linksLeft: number): string {
  try {
    return realpathSync.native(path);
  } catch (error: unknown) {
    if ((error as NodeJS.ErrnoException).code !== "ENOENT" || linksLeft === 0) throw error;
  }
  const parent: string = followLinks(dirname(path), linksLeft);
  const entry: string = join(parent, basename(path));
  let target: string;
  try {
    target = readlinkSync(entry);
  } catch {
    return entry;
  }
  // Not `join`: in a link's target the kernel follows links before it applies `..`.
  return followLinks(isAbsolute(target) ? target : `${parent}/${target}`, linksLeft - 1);
}

function guardTools(pi: ExtensionAPI, { allowed, tools }: Setup): void {
  pi.on("tool_call", async (event, ctx): Promise<ToolCallEventResult | undefined> => {
    if (!allowed.includes(event.toolName)) {
      return { block: true, reason: `This agent has no \`${event.toolName}\` tool.` };
    }
    const input: Record<string, unknown> = event.input;
    let answer: Answer = { ok: true };
    if (event.toolName === "write" || event.toolName === "edit") {
      const path: string = destination(input.path as string, ctx.cwd);
      answer = await ask(ctx, { kind: "write", path });
      // A URL is the one spelling that Pi does not rewrite again.
      input.path = pathToFileURL(path).href;
    } else if (event.toolName === "bash") {
      answer = await ask(ctx, { kind: "shell", command: input.command as string });
      if (answer.ok) input.command = answer.text ?? input.command;
    } else if (!READERS.includes(event.toolName) && tools.every(({ name }): boolean => name !== event.toolName)) {
      answer = await ask(ctx, { kind: "other" });
    }
    return answer.ok ? undefined : { block: true, reason: answer.text, terminate: answer.last };
  });

  // One sequential tool makes Pi check and run its whole batch call by call, so no sibling command
  // can move a path after its check. Bash itself is left alone, with the user's shell settings.
  const cwd: string = process.cwd();
  if (allowed.includes("write")) pi.registerTool({ ...createWriteToolDefinition(cwd), executionMode: "sequential" });
  if (allowed.includes("edit")) pi.registerTool({ ...createEditToolDefinition(cwd), executionMode: "sequential" });
}

function offerTools(pi: ExtensionAPI, tools: Setup["tools"]): void {
  const unserved: Map<string, Question> = new Map();

  for (const { name, description, parameters, parallel } of tools) {
    pi.registerTool({
      name,
      label: name,
      description,
      parameters,
      executionMode: parallel ? "parallel" : "sequential",
      async execute(id, input, _signal, _onUpdate, ctx) {
        unserved.delete(id);
        const { ok, text = "", last }: Answer = await ask(ctx, { kind: "call", name, arguments: input });
        if (!ok) throw new Error(text);
        return { content: [{ type: "text", text }], details: undefined, terminate: last };
      },
    });
  }

  // Pi rejects arguments that miss the schema before `execute`. The supervisor hears of those calls
  // all the same, and its answer replaces Pi's.
  pi.on("message_end", async ({ message }, ctx) => {
    // The arguments of a response that was cut off are Pi's guess, not the model's call.
    if (message.role === "assistant" && message.stopReason !== "length") {
      for (const part of message.content) {
        if (part.type === "toolCall" && tools.some((tool): boolean => tool.name === part.name)) {
          unserved.set(part.id, { kind: "call", name: part.name, arguments: part.arguments ?? {} });
        }
      }
    }
    if (message.role !== "toolResult") return undefined;
    const call: Question | undefined = unserved.get(message.toolCallId);
    if (call === undefined) return undefined;
    unserved.delete(message.toolCallId);
    const { ok, text = "" }: Answer = await ask(ctx, call);
    return { message: { ...message, content: [{ type: "text" as const, text }], isError: !ok } };
  });
  pi.on("turn_end", (): void => unserved.clear());
}

/** Compaction puts a summary in place of the prompt, and the prompt holds the agent's card. */
function keepPrompt(pi: ExtensionAPI): void {
  let prompt: string = "";
  pi.on("before_agent_start", (event): void => {
    if ("prompt" in event) prompt = event.prompt;
  });
  pi.on("context", ({ messages }) => {
    const summary: number = messages.findIndex(({ role }): boolean => role === "compactionSummary");
    const quoted: string = JSON.stringify(prompt);
    const isKept = (message: (typeof messages)[number]): boolean =>
      message.role === "user" && JSON.stringify(message.content).includes(quoted);
    if (summary < 0 || messages.some(isKept)) return undefined;
    messages.splice(summary + 1, 0, { role: "user", content: prompt, timestamp: Date.now() });
    return { messages };
  });
}

export default function (pi: ExtensionAPI): void {
  const setup: Setup = JSON.parse(readFileSync(process.env.BANYAN_PI_SETUP ?? "", "utf8"));
  // Pi starts with a private TMPDIR, for its cache of compiled extensions. Commands get the usual one.
  process.env.TMPDIR = setup.tmpdir;

  guardTools(pi, setup);
  offerTools(pi, setup.tools);
  keepPrompt(pi);
  // Asked before the request is sent, so that a turn past a limit is never paid for.
  pi.on("turn_start", async (_event, ctx): Promise<void> => {
    if (!(await ask(ctx, { kind: "turn" })).ok) ctx.abort();
  });
  pi.on("session_start", (_event, ctx): void => {
    ctx.ui.setStatus(MARKER, JSON.stringify(pi.getAllTools().map((tool): string => tool.name)));
  });

  // Last, so that its presence proves that everything above is in place.
  pi.registerCommand(MARKER, { description: "Shows that Banyan supervises this agent", handler: async (): Promise<void> => {} });
}
