"""Prints where each module that is named as an argument would be imported from."""

from __future__ import annotations

import importlib.util
import os
import sys


def places(name: str) -> list[str]:
    try:
        spec = importlib.util.find_spec(name)
    except (ImportError, ValueError):
        return []
    found = [spec.origin, *(spec.submodule_search_locations or [])] if spec else []
    return [os.path.realpath(place) for place in found if place and os.path.isabs(place)]


# `-c` puts the current folder first, which a program such as `pytest` does not.
sys.path[:] = [entry for entry in sys.path if entry]
for name in sys.argv[1:]:
    for place in places(name):
        print(name, place, sep="\t")
