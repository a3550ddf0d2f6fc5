// An OpenAI-style streaming chat server on loopback, whose answers come from a script.

import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";

/** In tokens. So large that Pi never asks for a summary, which no script expects. */
const CONTEXT: number = 100_000_000;

export interface ToolCall {
  name: string;
  arguments: unknown;
}

/** Text that arrives piece by piece, then the turn's tool calls. */
export interface Streamed {
  pieces: string[];
  calls: ToolCall[];
}

/** A final message, the tool calls of one turn, or a turn in many pieces. */
export type Reply = string | ToolCall[] | Streamed;

export interface ChatRequest {
  model: string;
  messages: { role: string; content: unknown }[];
}

export type Script = (request: ChatRequest) => Reply | Promise<Reply>;

export interface ScriptedModel {
  /** The content of Pi's `models.json`: one provider, `scripted`, with a model for each script. */
  modelsJson: string;
  requests: ChatRequest[];
  close(): void;
}

export function call(name: string, args: unknown): ToolCall {
  return { name, arguments: args };
}

/** Gives the replies in order, and fails the request after the last. */
export function inOrder(...replies: Reply[]): Script {
  return (request: ChatRequest): Reply => {
    const reply = replies.shift();
    if (reply === undefined) throw new Error(`the script for ${request.model} has run out`);
    return reply;
  };
}

/** Serves one script for each model id. */
export async function serve(scripts: Record<string, Script>): Promise<ScriptedModel> {
  const requests: ChatRequest[] = [];
  const server = createServer(async (incoming: IncomingMessage, response: ServerResponse): Promise<void> => {
    try {
      const body = await text(incoming);
      const request: ChatRequest = JSON.parse(body);
      const serial = requests.push(request);
      const stream = events(await scripts[request.model](request), serial, body.length);
      response.writeHead(200, { "content-type": "text/event-stream" }).end(stream);
    } catch (error) {
      // Pi does not retry a 400, so a fault in a script shows at once.
      response.writeHead(400, { "content-type": "application/json" });
      response.end(JSON.stringify({ error: { message: String(error) } }));
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  const baseUrl = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
  const cost = { input: 1, output: 2, cacheRead: 0, cacheWrite: 0 };
  const models = Object.keys(scripts).map((id: string) => ({ id, contextWindow: CONTEXT, maxTokens: 4096, cost }));
  return {
    modelsJson: JSON.stringify({
      providers: { scripted: { baseUrl, api: "openai-completions", apiKey: "none", models } },
    }),
    requests,
    close(): void {
      server.close();
      server.closeAllConnections();
    },
  };
}

/** One whole response. Usage is estimated at four characters a token. */
function events(reply: Reply, serial: number, promptLength: number): string {
  const { pieces, calls }: Streamed =
    typeof reply === "string"
      ? { pieces: [reply], calls: [] }
      : "pieces" in reply
        ? reply
        : { pieces: [], calls: reply };
  const deltas: object[] = [
    ...pieces.map((content: string) => ({ content })),
    ...calls.map((tool: ToolCall, index: number) => ({
      tool_calls: [
        {
          index,
          id: `call_${serial}_${index}`,
          type: "function",
          function: { name: tool.name, arguments: JSON.stringify(tool.arguments) },
        },
      ],
    })),
  ];
  const chunks = [
    ...deltas.map((delta: object) => ({ choices: [{ index: 0, delta: { role: "assistant", ...delta } }] })),
    {
      choices: [{ index: 0, delta: {}, finish_reason: calls.length === 0 ? "stop" : "tool_calls" }],
      usage: {
        prompt_tokens: Math.ceil(promptLength / 4),
        completion_tokens: Math.ceil(JSON.stringify(reply).length / 4),
      },
    },
  ];
  return `${chunks.map((chunk: object) => `data: ${JSON.stringify(chunk)}\n\n`).join("")}data: [DONE]\n\n`;
}
