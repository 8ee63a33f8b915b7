"""Carry texts into a shell command by the environment, where no shell reads them as code."""

import re
from collections.abc import Mapping
from typing import Any

from mpiga.fitness.calls import CallFailed
from mpiga.fitness.templates import HOLE, fill

_SHELL = re.compile(r"(?:^|[ /])(?:ba|da|k|z)?sh(?: -\S+(?: \w+)?)*\Z")  # and its options
_PLAIN = re.compile(r"[\w@%+:,./-]+")
_NUMBERS = re.compile(r"[-+.\deE ]*\d[-+.\deE ]*")
_KEYWORDS = re.compile("case|do|done|elif|else|esac|fi|for|function|if|in|then|time|until|while")


def takes_script(words: list[str]) -> bool:
    """Say whether the word after these is the script of `sh -c`."""
    is_option = words and re.fullmatch("-[a-z]*c[a-z]*", words[-1])
    return bool(is_option and _SHELL.search(" ".join(words)))


def runs_its_input(words: list[str]) -> bool:
    """Say whether a command is a shell that reads its script from standard input."""
    return bool(_SHELL.search(" ".join(words))) or words[:1] == ["ssh"]


class Texts:
    """Holds the values of one call's command that a shell could misread, each in a variable."""

    def __init__(self, names: Mapping[str, Any]) -> None:
        self.environment: dict[str, str] = {}
        self._user_texts = _strings(names)  # of the genes and parameters
        self._texts: list[list[str]] = []

    def inlined(self, command: str, values: list[list[str]]) -> str:
        """Write numbers and plain words into a command, and leave a hole for each other word."""
        delimiters = re.findall(r"""<<-?\s*["'\\]?([^\s;&|<>"']+)""", command)

        def spell(word: str, hole: re.Match[str]) -> str:
            is_text = word in self._user_texts
            if _NUMBERS.fullmatch(word) and " " in word and not is_text:
                return word  # numbers that the template has joined stay separate
            is_syntax = _KEYWORDS.fullmatch(word) or word in delimiters
            if _PLAIN.fullmatch(word) and not is_syntax and not _would_merge(word, hole, is_text):
                return word
            self._texts.append([word])
            return f"\0{len(self._texts) - 1}\0"

        return HOLE.sub(
            lambda hole: " ".join(spell(word, hole) for word in values[int(hole[1])]), command
        )

    def reference(self, hole: str) -> str:
        """Give the expansion that stands for a hole."""
        name = f"MPIGA_TEXT_{hole[1:-1]}"
        self.environment[name] = self.shown(hole)
        return f"${{{name}?}}"  # an error, if a launcher has cleared the environment

    def refuse_as_code(self, hole: str, reader: str) -> None:
        """Fail if a text would mean more than itself to `reader`, which takes it for code."""
        text = self.shown(hole)
        if not _PLAIN.fullmatch(text.replace("=", "-")):
            fault = f"fitness.command gives {text!r} to {reader}, which would read it as code"
            example = "sh -c './program \"$1\"' sh {{ name }}"
            raise CallFailed(f"{fault}. Pass it as an argument instead: {example}")

    def shown(self, command: str) -> str:
        """Fill the holes with no quoting, for a message."""
        return fill(command, self._texts)


def _strings(value: Any) -> set[str]:
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return {text for item in value for text in _strings(item)}
    return {value} if isinstance(value, str) else set()


def _would_merge(word: str, hole: re.Match[str], is_text: bool) -> bool:
    """Say whether a word would become a redirection's number, or a text a variable's name."""
    if word.isdigit() and hole.string.startswith(("<", ">"), hole.end()):
        return True
    return is_text and bool(re.search(r"\$\w+\Z", hole.string[: hole.start()]))
