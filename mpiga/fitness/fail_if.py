"""Texts that mark a call as failed, although its program ended with status 0."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mpiga import options
from mpiga.errors import BadInput
from mpiga.fitness.calls import CallFailed
from mpiga.fitness.outputs import contents


@dataclass(frozen=True, kw_only=True)
class FailText:
    text: str
    file: str | None = None


def read_fail_if(given: Any) -> list[FailText]:
    texts = options.listed(options.convert(given, str | list[str] | None, "fitness.fail_if"))
    if "" in texts:
        raise BadInput("fitness.fail_if is empty, so every call would fail.")
    return [FailText(text=text) for text in texts]


def raise_if_marked(
    folder: Path, texts: list[FailText], files: list[str], inputs: list[str]
) -> None:
    """`files` hold what the call printed, and its outputs. `inputs` were there before it."""
    for name in files if texts else ():
        if (folder / name).is_file():
            with contents(folder / name) as data:
                for each in texts:
                    if data.find(each.text.encode()) >= 0:
                        raise CallFailed(f"the output holds {each.text!r}")
