"""Grammatical evolution (Ryan, Collins and O'Neill 1998): codons choose a grammar's productions."""

import math
import re
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from mpiga.errors import BadInput, suggestion
from mpiga.genomes.genes import Genes
from mpiga.table import Array, objects

CODONS = 2520  # which every number up to 10 divides, so that no production is favoured
LONGEST = 1_000_000  # characters of a rule's shortest text
_RULE_NAME = re.compile(r"<([\w-]+)>")

Production = list[str]  # text and the names of rules by turns, beginning and ending with text


@dataclass(frozen=True, kw_only=True)
class Grammar(Genes):
    """Codons that derive a text. At `max_depth`, or out of codons, rules end the quickest way."""

    rules: dict[str, list[Production]]  # the first is the start
    depths: dict[str, list[float]]  # the least that each production needs
    max_depth: int

    def _fitting(self, rule: str, room: int) -> list[int]:
        return [number for number, depth in enumerate(self.depths[rule]) if depth <= room]

    def _derive(self, codons: list[int]) -> tuple[str, list[int]]:
        """The text, and what each codon that was read came to."""
        pieces: list[str] = []
        choices: list[int] = []
        waiting: list[tuple[str, int | None]] = [(next(iter(self.rules)), self.max_depth)]
        while waiting:
            word, room = waiting.pop()
            if room is None:
                pieces.append(word)
                continue
            options = self._fitting(word, room)
            if len(options) > 1 and len(choices) < len(codons):
                choices.append(codons[len(choices)] % len(options))
                number = options[choices[-1]]
            else:
                number = min(options, key=self.depths[word].__getitem__)
            parts = list(enumerate(self.rules[word][number]))
            waiting += [(part, room - 1 if place % 2 else None) for place, part in reversed(parts)]
        return "".join(pieces), choices

    def plain(self, columns: Array) -> list[Any]:
        return [self._derive(codons)[0] for codons in columns.astype(int).tolist()]

    def decode(self, columns: Array) -> Array:
        return objects(self.plain(columns))

    def canonical(self, columns: Array) -> Array:
        rows = np.zeros_like(columns)
        for row, codons in zip(rows, columns.astype(int).tolist(), strict=True):
            choices = self._derive(codons)[1]
            row[: len(choices)] = choices
        return rows

    def encode(self, value: Any, name: str) -> Array:
        text = str(value)

        @cache
        def endings(rule: str, start: int, room: int) -> dict[int, list[int]]:
            """Where a text of the rule can end, each with the choices that get it there."""
            options = self._fitting(rule, room)
            ends: dict[int, list[int]] = {}
            for choice, number in enumerate(options):
                reached = {start: [choice] if len(options) > 1 else []}
                for place, part in enumerate(self.rules[rule][number]):
                    if place % 2:
                        reached = {
                            end: choices + more
                            for at, choices in reached.items()
                            for end, more in endings(part, at, room - 1).items()
                        }
                    else:
                        matching = [at for at in reached if text.startswith(part, at)]
                        reached = {at + len(part): reached[at] for at in matching}
                ends = reached | ends
            return ends

        codons = endings(next(iter(self.rules)), 0, self.max_depth).get(len(text), [])
        row = np.array([*codons, *[0] * self.width][: self.width])
        if self.plain(row[None]) != [text]:
            fault = "which the grammar does not derive within its limits"
            raise BadInput(f"{name} is {text!r:.60}, {fault}.")
        return row


def make_grammar(rules: dict[str, list[str]], length: int, max_depth: int) -> Grammar:
    """The genes of these rules. One that is unknown, endless or too long is refused."""
    parsed = {name: list(map(_RULE_NAME.split, texts)) for name, texts in rules.items()}
    for name, productions in parsed.items():
        if unknown := [used for parts in productions for used in parts[1::2] if used not in rules]:
            hint = suggestion(unknown[0], rules)
            raise BadInput(f"rules.{name} uses <{unknown[0]}>, which is no rule. {hint}")
    least = dict.fromkeys(parsed, math.inf)

    def depth(parts: Production) -> float:
        return 1 + max((least[used] for used in parts[1::2]), default=0)

    for _ in parsed:
        least = {name: min(map(depth, productions)) for name, productions in parsed.items()}
    depths = {name: list(map(depth, productions)) for name, productions in parsed.items()}
    sizes: dict[str, int] = {}
    for name in sorted(parsed, key=least.__getitem__):
        if least[name] > max_depth:
            raise BadInput(f"rules.{name} cannot come to an end within max_depth, {max_depth}.")
        parts = parsed[name][depths[name].index(least[name])]
        sizes[name] = 1 + sum(map(len, parts[::2])) + sum(sizes[used] for used in parts[1::2])
        if sizes[name] > LONGEST:
            raise BadInput(f"rules.{name} gives texts past the limit of {LONGEST:,} characters.")
    bounds = np.zeros(length), np.full(length, max(CODONS, *map(len, rules.values())) - 1.0)
    return Grammar(
        "grammar", None, *bounds, step=1, rules=parsed, depths=depths, max_depth=max_depth
    )
