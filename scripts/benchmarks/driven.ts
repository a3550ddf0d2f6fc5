// What the sections that time a driven run have in common.

import type { Scratch } from "../scratch.ts";
import type { ChatRequest, Reply, Script } from "../scripted-model.ts";
import { ANYTHING, type Job, measure } from "./measure.ts";
import type { Place } from "./place.ts";

/** Removes what a run has built, so that the next can build it again. */
export const CLEAN: Job = { argv: ["git", "clean", "--force", "src", "test"], answer: ANYTHING };

/** A builder that takes one turn, given the name of its unit's function, and then stops. */
export function oneTurn(build: (name: string) => Reply | Promise<Reply>): Script {
  return ({ messages }: ChatRequest): Reply | Promise<Reply> => {
    const { role, content } = messages[messages.length - 1];
    if (role !== "user") return "It is done.";
    const [, name] = JSON.stringify(content).match(/src\/(part\d+)\.mjs/) ?? [];
    return build(name);
  };
}

/** Fills Node's cache of compiled code, which the first run would otherwise pay for alone. */
export async function warmUp(place: Place, scratch: Scratch): Promise<void> {
  await measure(place, scratch, [{ argv: [place.banyan, "doctor"], answer: /scripted\/builder/ }]);
}
