// Figures as Markdown tables.

import type { Sample } from "./measure.ts";

/** Cells by their heading. Rows with the same headings share a table. */
export type Row = Record<string, string>;

export function tables(rows: Row[]): string {
  const line = (cells: string[]): string => `| ${cells.join(" | ")} |\n`;
  const grouped: Map<string, string> = new Map();
  for (const row of rows) {
    const head: string = `${line(Object.keys(row))}${"|---".repeat(Object.keys(row).length)}|\n`;
    grouped.set(head, (grouped.get(head) ?? head) + line(Object.values(row)));
  }
  return [...grouped.values()].join("\n");
}

/** `ms` may be at most `target` times `baselineMs`. */
export function againstBaseline(work: string, ms: number, baseline: string, baselineMs: number, target: number): Row {
  const Target: string = verdict(target, ms / baselineMs / target);
  return { Work: work, Time: time(ms), Baseline: baseline, Ratio: ratio(ms, baselineMs), Target };
}

/** `manyMs` must be at least `target` times shorter than `oneMs`. */
export function sooner(work: string, oneMs: number, manyMs: number, target: number): Row {
  const Target: string = verdict(target, (target * manyMs) / oneMs);
  return { Work: work, Time: time(manyMs), "One at a time": time(oneMs), "Sooner by": ratio(oneMs, manyMs), Target };
}

/** `large` had ten times the input of `small`. */
export function grown(work: string, input: string, small: Sample, large: Sample): Row {
  const [Time, Growth]: string[] = [time(large.ms), ratio(large.ms, small.ms)];
  return { Work: work, Input: input, Time, Growth, "Growth of memory": ratio(large.mb, small.mb) };
}

/** `share` is how much of what the target allows was used. Machines are noisy, so 15% over is near enough. */
function verdict(target: number, share: number): string {
  return `${target}x${share <= 1 ? "" : share <= 1.15 ? ", within 15%" : ", **missed**"}`;
}

export function time(ms: number): string {
  return ms < 999.5 ? `${ms.toPrecision(3)} ms` : `${(ms / 1000).toPrecision(3)} s`;
}

function ratio(part: number, whole: number): string {
  return `${(part / whole).toFixed(2)}x`;
}
