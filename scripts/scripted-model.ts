// A streaming model on loopback, whose answers come from a script.

import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { type ChatRequest, type Streamed, type ToolCall, WIRES, type Wire } from "./wires.ts";

export type { ChatRequest, Streamed, ToolCall };

/** In tokens. So large that Pi never asks for a summary, which no script expects. */
const CONTEXT: number = 100_000_000;

/** A final message, the tool calls of one turn, or a turn in many pieces. */
export type Reply = string | ToolCall[] | Streamed;

/** What a script throws to have the provider answer with this status. */
export class Refusal extends Error {
  status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export type Script = (request: ChatRequest) => Reply | Promise<Reply>;

export interface ScriptedModel {
  /** The content of Pi's `models.json`: one provider, `scripted`, with a model for each script. */
  modelsJson: string;
  /** Where it listens, with no path. */
  url: string;
  requests: ChatRequest[];
  /** The input tokens of each request that was answered. */
  used: number[];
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
  const used: number[] = [];
  const server = createServer(async (incoming: IncomingMessage, response: ServerResponse): Promise<void> => {
    try {
      const body: string = await text(incoming);
      const wire: Wire | undefined = WIRES[incoming.url?.split("?")[0].split("/").pop() ?? ""];
      if (wire === undefined) throw new Refusal(404, "there is no such path");
      const request: ChatRequest = wire.read(JSON.parse(body));
      const serial: number = requests.push(request);
      const reply: Reply = await scripts[request.model](request);
      // Usage is estimated at four characters a token.
      const tokens = { input: Math.ceil(body.length / 4), output: Math.ceil(JSON.stringify(reply).length / 4) };
      used.push(tokens.input);
      response.writeHead(200, { "content-type": "text/event-stream" }).end(wire.write(streamed(reply), `${serial}`, tokens));
    } catch (error) {
      // No agent retries a 400, so a fault in a script shows at once.
      response.writeHead(error instanceof Refusal ? error.status : 400, { "content-type": "application/json" });
      response.end(JSON.stringify({ error: { message: String(error) } }));
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  const url: string = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const cost = { input: 1, output: 2, cacheRead: 0, cacheWrite: 0 };
  const models = Object.keys(scripts).map((id: string) => ({ id, contextWindow: CONTEXT, maxTokens: 4096, cost }));
  return {
    modelsJson: JSON.stringify({
      providers: { scripted: { baseUrl: `${url}/v1`, api: "openai-completions", apiKey: "none", models } },
    }),
    url,
    requests,
    used,
    close(): void {
      server.close();
      server.closeAllConnections();
    },
  };
}

function streamed(reply: Reply): Streamed {
  if (typeof reply === "string") return { pieces: [reply], calls: [] };
  return "pieces" in reply ? reply : { pieces: [], calls: reply };
}
