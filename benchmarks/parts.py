"""The command line of a benchmark that has parts."""

import argparse
from collections.abc import Callable


def main(about: str | None, *functions: Callable[[int], None], seeds: int) -> None:
    parts = {function.__name__: function for function in functions}
    parser = argparse.ArgumentParser(description=about)
    parser.add_argument("part", nargs="?", choices=parts, help="default: all")
    parser.add_argument("--seeds", type=int, default=seeds)
    given = parser.parse_args()
    for name in [given.part] if given.part else parts:
        parts[name](given.seeds)
        print()
