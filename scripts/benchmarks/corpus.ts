// A store of solutions that is the same on every run: Markdown whose words follow Zipf's law, and
// one document that answers QUERY in other words.

import { writeAll } from "../scratch.ts";
import { times } from "./place.ts";

export const STORE: string = ".banyan/solutions";
export const QUERY: string = "why does the login test time out when the token is refreshed with fake timers";
/** What a person would give grep for the same question. */
export const KEYWORDS: string = "login|test|time|token|refresh|fake";
export const ANSWER: string = `${STORE}/area0/token-refresh.md`;

const DOCUMENT_BYTES: number = 12_200;
const VOCABULARY: number = 30_000;
/** The most frequent words, in order. The query's are among them, so that most documents match it. */
const COMMON: string[] = `the to a of and in is that it for on with not as be this when was by from or an are but if
  at we no so test one which can file has error run only after into all before each then its were does have will use
  new set same call code first value because every change any than now must time data user request path check build
  out also fix case state tests two still never where should already without name line field type failed read write
  returns config server client function method class module response database query cache job queue worker thread
  process session token version branch commit update create delete missing existing default empty instead through
  between during while until again later found added removed changed called running using fails passes returned
  expected actual result output input message event handler model view page form button route controller service
  schema table column index record migration transaction connection pool timeout retry lock race order memory disk
  network header body status login account password permission access environment production local remote deploy
  release package dependency import export script command option argument string number array object key list
  refresh render parse validate load save start stop wait send receive open close timer clock mock fake fixture
  assertion suite coverage testing timestamp logging logic reference refactor tokens timing latest times`.split(/\s+/);
const SYLLABLES: string[] =
  `ab ac ad al am an ar as at ba be bi bo ca ce ci co cu da de di do el em en er es ex fa fe fi
  fo ga ge gi go ha he hi ho id il im in is la le li lo ma me mi mo mu na ne ni no ob on op or pa pe pi po pre pro ra
  re ri ro ru sa se si so sta su ta te ti to tra tri un ur va ve vi wa we`.split(/\s+/);
const ENDINGS: string[] = ["", "", "", "t", "n", "r", "s", "ed", "ing", "er", "tion", "ly"];

class Writer {
  private state: number = 20_240_229;
  private readonly words: string[];

  constructor() {
    const words: Set<string> = new Set(COMMON);
    while (words.size < VOCABULARY) {
      words.add(times(2 + this.below(2), (): string => this.pick(SYLLABLES)).join("") + this.pick(ENDINGS));
    }
    this.words = [...words];
  }

  /** Uniform in [0, 1), by Lehmer's method. */
  private random(): number {
    this.state = (this.state * 48_271) % 2_147_483_647;
    return this.state / 2_147_483_647;
  }

  private below(limit: number): number {
    return Math.floor(this.random() * limit);
  }

  private pick(choices: string[]): string {
    return choices[this.below(choices.length)];
  }

  /** The word of rank N turns up in proportion to 1/N. */
  private word(): string {
    return this.words[Math.floor((VOCABULARY + 1) ** this.random()) - 1];
  }

  private phrase(length: number, separator: string = " "): string {
    return times(length, (): string => this.word()).join(separator);
  }

  /** Mostly a word; now and then an identifier, a path, a number or a dash. */
  private token(): string {
    const roll: number = this.below(200);
    if (roll > 11) return this.word();
    if (roll > 8) return `\`${this.word()}${capital(this.word())}()\``;
    if (roll > 5) return `\`${this.phrase(2, "_")}\``;
    if (roll > 3) return `\`src/${this.phrase(2, "/")}.ts:${this.below(400)}\``;
    return roll > 0 ? `${this.below(5000)}` : "—";
  }

  private sentence(): string {
    const clause = (): string => times(4 + this.below(10), (): string => this.token()).join(" ");
    return `${capital(times(1 + this.below(2), clause).join(", "))}.`;
  }

  private block(): string {
    const [roll, length] = [this.below(10), 2 + this.below(4)];
    if (roll === 0) return `## ${capital(this.phrase(2))}`;
    if (roll === 1) return times(length, (): string => `- ${this.sentence()}`).join("\n");
    if (roll > 2) return times(length, (): string => this.sentence()).join(" ");
    const statement = (): string => `const ${this.word()} = await ${this.phrase(2, ".")}(${this.phrase(2, ", ")});`;
    return ["```ts", ...times(length * 2, statement), "```"].join("\n");
  }

  /** Between half and one and a half times the usual size. */
  document(title: string = capital(this.phrase(7)), opening: string = this.sentence()): string {
    const size: number = DOCUMENT_BYTES * (0.5 + this.random());
    let text: string = `---
title: "${title}"
module: "${this.word()}"
date: "2026-03-14"
problem_type: test_failure
component: tooling
severity: medium
symptoms:
  - "${capital(this.phrase(8))}"
root_cause: logic_error
resolution_type: code_fix
tags: ["${this.phrase(3, '", "')}"]
---

## Problem

${opening}
`;
    while (text.length < size) text += `\n${this.block()}\n`;
    return text;
  }
}

function capital(text: string): string {
  return text[0].toUpperCase() + text.slice(1);
}

/** Writes `count` documents, a hundred to a folder, and returns their size in MB. */
export function writeStore(repo: string, count: number): number {
  const writer: Writer = new Writer();
  let bytes: number = 0;
  function write(path: string, text: string): void {
    writeAll(repo, { [path]: text });
    bytes += Buffer.byteLength(text);
  }
  const opening: string = `Refreshing a token waits on a timer that the fake clock never fires, so login tests time out.
Advance the fake timers before the token refresh, and the login goes through.`;
  write(ANSWER, writer.document("A fake timer stalls the token refresh in login tests", opening));
  for (let at: number = 1; at < count; at++)
    write(`${STORE}/area${Math.floor(at / 100)}/note${at}.md`, writer.document());
  return bytes / 1e6;
}
