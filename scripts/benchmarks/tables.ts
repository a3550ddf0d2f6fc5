// Figures as Markdown tables. A target is judged on tmpfs, and the figure from the disk stands beside it.

import type { Sample } from "./measure.ts";

export type Row =
  /** `ms` may be at most `target` times `baselineMs`. */
  | { kind: "ratio"; work: string; ms: number; baseline: string; baselineMs: number; target?: number }
  /** What a run does beyond its baseline, each part measured alone, and its ratio in each round. */
  | { kind: "profile"; work: string; ratios: number[]; preflightMs: number; extensionMs: number; gits: number }
  /** `manyMs` must be at least `target` times shorter than `oneMs`. */
  | { kind: "jobs"; work: string; oneMs: number; manyMs: number; target: number }
  | { kind: "memory"; work: string; mb: number; target: number }
  /** `large` had ten times the input of `small`. */
  | { kind: "scale"; work: string; input: string; small: Sample; large: Sample };

const HEADERS: Record<Row["kind"], string[]> = {
  ratio: ["Work", "Baseline", "Time", "Baseline's time", "Ratio", "Target", "On disk"],
  profile: ["Work", "Checking Pi first", "Pi loading the extension", "Git processes", "Ratio by round", "On disk"],
  jobs: ["Work", "`--jobs 1`", "`--jobs 4`", "Sooner by", "Target", "On disk"],
  memory: ["Work", "Peak memory", "Target", "On disk"],
  scale: ["Work", "Input", "Time", "Growth", "Peak memory", "Growth", "Target", "On disk"],
};

/** Row N of `disk` is the same work as row N of `tmpfs`. */
export function tables(tmpfs: Row[], disk: Row[]): string {
  const line = (cells: string[]): string => `| ${cells.join(" | ")} |\n`;
  const table = ([kind, header]: [string, string[]]): string[] => {
    const lines: string[] = tmpfs.flatMap((row: Row, at: number): string[] =>
      row.kind === kind ? [line([...cells(row), brief(disk[at])])] : [],
    );
    return lines.length === 0 ? [] : [`${line(header)}${"|---".repeat(header.length)}|\n${lines.join("")}`];
  };
  return Object.entries(HEADERS).flatMap(table).join("\n");
}

function cells(row: Row): string[] {
  switch (row.kind) {
    case "ratio": {
      const { work, baseline, ms, baselineMs, target } = row;
      const judged: string = target === undefined ? "none" : verdict(`${target}x`, ms <= target * baselineMs);
      return [work, baseline, time(ms), time(baselineMs), ratio(ms, baselineMs), judged];
    }
    case "profile": {
      const { work, ratios, preflightMs, extensionMs, gits } = row;
      return [work, time(preflightMs), time(extensionMs), `${gits}`, range(ratios)];
    }
    case "jobs": {
      const { work, oneMs, manyMs, target } = row;
      return [work, time(oneMs), time(manyMs), ratio(oneMs, manyMs), verdict(`${target}x`, oneMs >= target * manyMs)];
    }
    case "memory":
      return [row.work, size(row.mb), verdict(`${row.target} MB`, row.mb < row.target)];
    case "scale": {
      const { work, input, small, large } = row;
      return [
        work,
        input,
        `${time(small.ms)} → ${time(large.ms)}`,
        ratio(large.ms, small.ms),
        `${size(small.mb)} → ${size(large.mb)}`,
        ratio(large.mb, small.mb),
        verdict("10x", large.ms <= 10 * small.ms && large.mb <= 10 * small.mb),
      ];
    }
  }
}

function brief(row: Row): string {
  switch (row.kind) {
    case "ratio":
      return `${time(row.ms)}, ${ratio(row.ms, row.baselineMs)}`;
    case "profile":
      return range(row.ratios);
    case "jobs":
      return `${time(row.manyMs)}, ${ratio(row.oneMs, row.manyMs)}`;
    case "memory":
      return size(row.mb);
    case "scale":
      return `${time(row.large.ms)}, ${ratio(row.large.ms, row.small.ms)}`;
  }
}

function verdict(target: string, met: boolean): string {
  return `${target}, ${met ? "met" : "**missed**"}`;
}

function time(ms: number): string {
  return ms < 999.5 ? `${ms.toPrecision(3)} ms` : `${(ms / 1000).toPrecision(3)} s`;
}

function size(mb: number): string {
  return `${mb.toFixed(1)} MB`;
}

function ratio(part: number, whole: number): string {
  return `${(part / whole).toFixed(2)}x`;
}

function range(ratios: number[]): string {
  return `${ratio(Math.min(...ratios), 1)} to ${ratio(Math.max(...ratios), 1)}`;
}
