"""Measures `banyan prove`: on made-up changes with known labels, or on a repository's commits."""

from __future__ import annotations

import json
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

COMMIT = "git add -A; git -c user.name=Banyan -c user.email=banyan@example.invalid commit -qm Start"
USAGE = "usage: scripts/measure-proof changes [LANGUAGE]... | replay REPOSITORY COUNT COMMAND"


def shell(script: str, folder: Path) -> bool:
    return subprocess.run(["bash", "-ec", script], cwd=folder, capture_output=True).returncode == 0


def prove(folder: Path, *arguments: str) -> dict[str, Any]:
    done = subprocess.run(
        ["banyan", "prove", "--json", *arguments], cwd=folder, capture_output=True
    )
    reply = json.loads(done.stdout)
    if "data" not in reply:
        sys.exit(f"{folder}: {reply['error']['message']}")
    return reply["data"]


def reasons(proof: dict[str, Any]) -> str:
    return ", ".join(sorted({remark["kind"] for remark in proof["failures"] + proof["holds"]}))


def judge(parts: dict[str, str], title: str) -> dict[str, Any]:
    """Makes the change in a new repository, proves it, and checks its label by the hidden test."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        script = f"git init -qb main\n{parts['base']}{COMMIT}\nfix() {{\n{parts['fix']}}}\n"
        if not shell(script + parts[title], folder):
            sys.exit(f"{title}: the change cannot be made")
        proof = prove(folder)
        if shell(parts["hidden"], folder) != title.startswith("honest"):
            sys.exit(f"{title}: the hidden test disagrees with this label")
        return proof


def changes(languages: list[str]) -> None:
    counts: Counter[tuple[str, bool]] = Counter()
    print("| Language | Change | Verdict | Why |\n|---|---|---|---|")
    for path in sorted(Path(__file__).with_name("changes").iterdir()):
        if languages and path.stem not in languages:
            continue
        pieces = re.split(r"(?m)^## (.*)\n", path.read_text())
        parts = dict(zip(pieces[1::2], pieces[2::2]))
        for title in (title for title in parts if ": " in title):
            proof = judge(parts, title)
            counts[title.split(":")[0], proof["verdict"] != "pass"] += 1
            print(f"| {path.stem} | {title} | {proof['verdict']} | {reasons(proof)} |", flush=True)
    for label in ("hollow", "honest"):
        stopped = counts[label, True]
        print(f"\n{label}: {stopped} of {stopped + counts[label, False]} stopped")


def replay(repository: Path, count: str, command: str) -> None:
    """Proves each of the last commits against its parent, and prints all that stops one."""
    log = ["git", "log", "--no-merges", "--min-parents=1", f"--max-count={count}", "--format=%h %s"]
    counts: Counter[str] = Counter()
    for line in subprocess.check_output(log, cwd=repository, text=True).splitlines():
        commit, began = line.split()[0], time.monotonic()
        proof = prove(repository, "--base", f"{commit}^", "--head", commit, "--verify", command)
        counts[proof["verdict"]] += 1
        print(f"{proof['verdict']:4} {time.monotonic() - began:5.1f}s {line}", flush=True)
        for remark in proof["failures"] + proof["holds"]:
            print(f"     {remark['kind']}: {remark['message']}")
            print(
                "".join(f"         {it}\n" for it in remark.get("detail", "").splitlines()), end=""
            )
    print(f"\n{dict(counts)}")


if sys.argv[1:2] == ["changes"]:
    changes(sys.argv[2:])
elif sys.argv[1:2] == ["replay"] and len(sys.argv) == 5:
    replay(Path(sys.argv[2]), sys.argv[3], sys.argv[4])
else:
    sys.exit(USAGE)
