"""Written by Banyan. Python runs this as it starts, and then imports from this worktree whatever
an editable install would have it import from the checkout."""

from __future__ import annotations

import os
import sys

MOVES: list[list[str]] = []
HOMES = [os.path.realpath(home) for home in (sys.prefix, sys.base_prefix)]


def is_under(path: str, folder: str) -> bool:
    return (path + os.sep).startswith(folder + os.sep)


def moved(path: str) -> str:
    real = os.path.realpath(path)
    for old, new in MOVES:
        # An interpreter that is installed in the checkout keeps its own libraries.
        is_library = any(is_under(home, old) and is_under(real, home) for home in HOMES)
        if is_under(real, old) and not is_library:
            return new + real[len(old) :]
    return path


def move_all(table: dict[str, str | list[str]]) -> None:
    for name, place in table.items():
        table[name] = [moved(it) for it in place] if isinstance(place, list) else moved(place)


sys.path[:] = [moved(entry) for entry in sys.path if entry != os.path.dirname(__file__)]
for name, module in list(sys.modules.items()):
    if name.startswith("__editable__"):
        move_all(getattr(module, "MAPPING", {}))
        move_all(getattr(module, "NAMESPACES", {}))
    elif name == "editables.redirector":
        move_all(module.RedirectingFinder._redirections)

# This file hides any other of its name, which must still run.
this = sys.modules.pop(__name__)
try:
    __import__(__name__)
except ImportError:
    sys.modules[__name__] = this
