// The three wire formats that the scripted model speaks. A script sees every request as an OpenAI chat,
// and answers with Pi's tool names, which are put into each agent's own.

export interface ToolCall {
  name: string;
  arguments: unknown;
}

/** Text that arrives piece by piece, then the turn's tool calls. */
export interface Streamed {
  pieces: string[];
  calls: ToolCall[];
}

export interface ChatRequest {
  model: string;
  messages: { role: string; content: unknown }[];
}

export interface Tokens {
  input: number;
  output: number;
}

type Fields = Record<string, unknown>;

export interface Wire {
  read(body: Fields): ChatRequest;
  /** The whole stream of one response. `id` is unique to it. */
  write(reply: Streamed, id: string, tokens: Tokens): string;
}

function stream(events: Fields[]): string {
  return events.map((event: Fields) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join("");
}

const chat: Wire = {
  read: (body: Fields): ChatRequest => body as unknown as ChatRequest,
  write({ pieces, calls }: Streamed, id: string, tokens: Tokens): string {
    const deltas: object[] = [
      ...pieces.map((content: string) => ({ content })),
      ...calls.map(({ name, arguments: args }: ToolCall, index: number) => ({
        tool_calls: [
          { index, id: `call_${id}_${index}`, type: "function", function: { name, arguments: JSON.stringify(args) } },
        ],
      })),
    ];
    const chunks: object[] = [
      ...deltas.map((delta: object) => ({ choices: [{ index: 0, delta: { role: "assistant", ...delta } }] })),
      {
        choices: [{ index: 0, delta: {}, finish_reason: calls.length === 0 ? "stop" : "tool_calls" }],
        usage: { prompt_tokens: tokens.input, completion_tokens: tokens.output },
      },
    ];
    return `${chunks.map((chunk: object) => `data: ${JSON.stringify(chunk)}\n\n`).join("")}data: [DONE]\n\n`;
  },
};

function forClaude({ name, arguments: args }: ToolCall): { name: string; input: unknown } {
  const { path, content } = args as Fields;
  if (name === "write") return { name: "Write", input: { file_path: path, content } };
  if (name === "bash") return { name: "Bash", input: args };
  return { name: /^[A-Z]/.test(name) ? name : `mcp__banyan__${name}`, input: args };
}

const messages: Wire = {
  read(body: Fields): ChatRequest {
    const isResult = (content: unknown): boolean =>
      Array.isArray(content) && content.some((part: Fields) => part.type === "tool_result");
    const said = (body.messages as ChatRequest["messages"]).filter(({ role }) => role !== "system");
    const turns = said.map(({ role, content }) => {
      // A prompt that follows a tool's result comes in the same message.
      const isPrompt: boolean = !isResult(content) || JSON.stringify(content).includes("# Objective");
      return { role: isPrompt ? role : "tool", content };
    });
    return { model: body.model as string, messages: [{ role: "system", content: body.system }, ...turns] };
  },
  write({ pieces, calls }: Streamed, id: string, tokens: Tokens): string {
    const blocks: [Fields, Fields][] = [
      ...pieces.map((text: string): [Fields, Fields] => [{ type: "text", text: "" }, { type: "text_delta", text }]),
      ...calls.map(forClaude).map(({ name, input }, at: number): [Fields, Fields] => [
        { type: "tool_use", id: `toolu_${id}_${at}`, name, input: {} },
        { type: "input_json_delta", partial_json: JSON.stringify(input) },
      ]),
    ];
    const usage: Fields = { input_tokens: tokens.input, output_tokens: 1 };
    const message: Fields = { id: `msg_${id}`, type: "message", role: "assistant", model: "scripted", content: [], usage };
    return stream([
      { type: "message_start", message },
      ...blocks.flatMap(([content_block, delta], index: number): Fields[] => [
        { type: "content_block_start", index, content_block },
        { type: "content_block_delta", index, delta },
        { type: "content_block_stop", index },
      ]),
      {
        type: "message_delta",
        delta: { stop_reason: calls.length === 0 ? "end_turn" : "tool_use" },
        usage: { output_tokens: tokens.output },
      },
      { type: "message_stop" },
    ]);
  },
};

function forCodex({ name, arguments: args }: ToolCall, call_id: string): Fields {
  if (name === "write") {
    const { path, content } = args as Record<string, string>;
    const lines: string = content.replace(/\n$/, "").replace(/^/gm, "+");
    const input: string = `*** Begin Patch\n*** Add File: ${path}\n${lines}\n*** End Patch`;
    return { type: "custom_tool_call", call_id, name: "apply_patch", input };
  }
  if (typeof args === "string") return { type: "custom_tool_call", call_id, name, input: args };
  return { type: "function_call", call_id, name, arguments: JSON.stringify(args) };
}

const responses: Wire = {
  read(body: Fields): ChatRequest {
    const turn = (item: Fields): ChatRequest["messages"][number] =>
      `${item.type}`.endsWith("_output")
        ? { role: "tool", content: item.output }
        : { role: (item.role as string) ?? "assistant", content: item.content };
    return { model: body.model as string, messages: (body.input as Fields[]).map(turn) };
  },
  write({ pieces, calls }: Streamed, id: string, { input, output }: Tokens): string {
    const content: Fields[] = [{ type: "output_text", text: pieces.join("") }];
    const items: Fields[] = [
      ...(pieces.length > 0 ? [{ type: "message", id: `msg_${id}`, role: "assistant", content }] : []),
      ...calls.map((tool: ToolCall, at: number): Fields => forCodex(tool, `call_${id}_${at}`)),
    ];
    const usage: Fields = { input_tokens: input, output_tokens: output, total_tokens: input + output };
    return stream([
      { type: "response.created", response: { id: `resp_${id}` } },
      ...items.map((item: Fields): Fields => ({ type: "response.output_item.done", item })),
      { type: "response.completed", response: { id: `resp_${id}`, usage } },
    ]);
  },
};

/** By the last part of the path that an agent posts to. */
export const WIRES: Record<string, Wire | undefined> = { completions: chat, messages, responses };
