"""Rewrite a shell command so that values are only ever text, and each step notes its status."""

import re
import shlex
from dataclasses import dataclass, field
from pathlib import PurePath

from mpiga.fitness.shell.scanner import WORD_END, Scanner
from mpiga.fitness.shell.steps import NOTE_FUNCTION, ShellStep
from mpiga.fitness.shell.texts import Texts, runs_its_input, takes_script
from mpiga.fitness.shell.words import WordParser
from mpiga.fitness.templates import HOLE

_CLOSER = rf"\Z|\)|;;|;&|(?:then|elif|else|fi|do|done|esac|\}}){WORD_END}"
_NUMBERS = r"(?: -?\d[-+.\de]*(?=\s|\Z))+"
_LITERAL_WORD = r"""(?:'[^']*'|"(?:[^"$`\\]|\\["\\])*"|\\.|[\w\0./-])+"""
_ASSIGNMENT = re.compile(r"\w+\+?=")
_DIVERTS_ERRORS = re.compile(r"(?:\bexec|[})]|\bdone|\bfi)(?: *>+ *\S+)? *2>")  # of many steps
_RUN_SHELL_CODE = ("", ".", "source", "eval")
_READ_AGAIN = ("eval", "trap", "ssh")  # their arguments become shell code


@dataclass
class _Command:
    deciders: list[ShellStep] = field(default_factory=list)
    words: list[str] = field(default_factory=list)
    program: str = ""
    is_question: bool = False
    is_group: bool = False  # braces, a loop or a branch: its steps speak for it


class Script:
    """Parses a command with holes by the POSIX grammar, to give its `steps` and the `code` to run.

    The methods that parse commands give their deciders: the steps whose status is the command's.
    """

    def __init__(self, text: str, texts: Texts, watch: bool = True) -> None:
        self._texts = texts
        self._scan = Scanner(text, texts)
        self._words = WordParser(self._scan, texts, self._substitution)
        self._seen: list[ShellStep] = []  # a function's steps come again at each call
        self._wrappers: dict[ShellStep, tuple[int, str, int, str]] = {}  # each half's piece, code
        self._functions: dict[str, tuple[list[ShellStep], list[ShellStep]]] = {}  # steps, deciders
        self._substituted: list[ShellStep] = []  # the deciders of the last $(...)
        self._diverts_errors = bool(_DIVERTS_ERRORS.search(text))
        self._list()
        self._scan.expect(r"\Z", "the end")
        self.steps = [step for step in self._wrappers if watch and not step.is_allowed]
        for number, step in enumerate(self.steps):
            before, opening, after, closing = self._wrappers[step]
            self._scan.rewrite(before, opening)
            self._scan.rewrite(after, f'{closing} _mpiga_note {number} "$?"; }}')
        self.code = (NOTE_FUNCTION if self.steps else "") + "".join(self._scan.pieces)

    def _list(self) -> list[ShellStep]:
        deciders: list[ShellStep] = []
        self._words.newlines()
        while not self._scan.is_next(_CLOSER):
            if self._scan.is_next(r"(?!echo|printf)[^\n;&|#]*\$\?"):
                _allow(deciders)
            first = len(self._seen)
            deciders = self._and_or()
            if self._scan.token(";(?![;&])|&") == "&" and "$!" in self._scan.text:
                _allow(self._seen[first:])  # $! must name the program, and not a wrapper
            self._words.newlines()
        return deciders

    def _list_until(self, closer: str) -> list[ShellStep]:
        deciders = self._list()
        self._scan.expect(closer)
        return deciders

    def _substitution(self, is_pipe: bool) -> None:
        first = len(self._seen)
        self._substituted = self._list_until(r"\)")
        if is_pipe:
            for step in self._seen[first:]:
                step.expect_cut_off()

    def _and_or(self) -> list[ShellStep]:
        first = len(self._seen)
        deciders = self._pipeline()
        while operator := self._scan.token(r"&&|\|\|"):
            self._words.newlines()
            if operator == "||":
                ignores_all = self._scan.is_next(f"(?:true|:){WORD_END}")
                _allow(self._seen[first:] if ignores_all else deciders)
            elif self._scan.is_next(f"(?:break|continue|exit|return){WORD_END}"):
                _allow(deciders)  # what follows is the next attempt
            deciders = deciders + self._pipeline()
        return deciders

    def _pipeline(self) -> list[ShellStep]:
        self._scan.token(r"time(?=[ \t]+[({])")
        is_negated = self._scan.token(f"!{WORD_END}")
        start, first = self._scan.place, len(self._seen)
        step, deciders = self._step(is_piped=False)
        while self._scan.token(r"\|(?!\|)&?"):
            producers = self._seen[first:]
            self._words.newlines()
            upstream = self._scan.since(start)
            step, deciders = self._step(is_piped=True)
            for producer in producers:
                producer.pipe_into(step, "2>" in upstream or self._diverts_errors)
            if runs_its_input(step.words):
                for hole in HOLE.finditer(upstream):
                    self._texts.refuse_as_code(hole[0], step.program)
        if is_negated:
            _allow(deciders)
            step.treat_as_question()
        return deciders

    def _step(self, is_piped: bool) -> tuple[ShellStep, list[ShellStep]]:
        """Parse one member of a pipeline, and plan the wrapper that notes its status."""
        self._scan.blanks()
        start, first = self._scan.place, len(self._seen)
        before = self._scan.write("")
        command = self._function() or self._compound() or self._simple()
        while self._words.redirection([]):
            pass
        holds_code = command.program in _RUN_SHELL_CODE or command.program in self._functions
        holds_question = holds_code and any(inner.is_question for inner in self._seen[first:])
        is_question = command.is_question or holds_question
        source = self._texts.shown(self._scan.since(start))
        step = ShellStep(command.program, command.words, source, is_question)
        if step.program == "wait" and "kill " in self._scan.text:
            step.allow()  # its status is that of the program that was killed
        opening = "{ "
        # `||` keeps `set -e` from leaving before the note, but would turn it off inside code.
        closing = ";" if holds_code else " ||"
        if is_piped or self._scan.is_next(r"\|(?!\|)"):
            opening, closing = "{ ( ", " )" + closing  # for `exit` and `exec` to leave
        elif command.is_group:
            step.allow()
        self._wrappers[step] = before, opening, self._scan.write(""), closing
        self._seen.append(step)
        return step, [*command.deciders, step]

    def _function(self) -> _Command | None:
        head = self._scan.token(r"function[ \t]+[\w-]+(?:[ \t]*\(\))?|[\w-]+[ \t]*\([ \t]*\)")
        if not head:
            return None
        self._words.newlines()
        first = len(self._seen)
        body = self._compound() or self._simple()
        self._functions[re.findall(r"[\w-]+", head)[-1]] = self._seen[first:], body.deciders
        return _Command(is_group=True)

    def _compound(self) -> _Command | None:
        if self._scan.token(rf"\[\[{WORD_END}"):
            while not self._scan.token(rf"\]\]{WORD_END}"):
                if not self._scan.token(r"[&|()<>\n]"):
                    self._words.required_word()
            return _Command(is_question=True)
        if self._scan.token(r"\(\((?=(?:[^()]|\([^()]*\))*\)\))"):
            self._words.arithmetic()
            return _Command(is_question=True)
        match self._scan.token(rf"\(|(?:\{{|if|while|until|for|case){WORD_END}"):
            case "(":
                return _Command(self._list_until(r"\)"))
            case "{":
                return _Command(self._list_until(r"\}"), is_group=True)
            case "if":
                return _Command(self._if(), is_group=True)
            case "while" | "until":
                _allow(self._list_until("do"))
                return _Command(self._list_until("done"), is_group=True)
            case "for":
                return _Command(self._for(), is_group=True)
            case "case":
                return _Command(self._case(), is_group=True)
        return None

    def _if(self) -> list[ShellStep]:
        _allow(self._list_until("then"))
        deciders = self._list()
        if self._scan.token("elif"):
            return deciders + self._if()
        self._scan.token("else")
        return deciders + self._list_until("fi")

    def _for(self) -> list[ShellStep]:
        if self._scan.token(r"\(\("):
            self._words.arithmetic()
        else:
            self._words.required_word()
            self._words.newlines()
            if self._scan.token(f"in{WORD_END}"):
                while self._words.word():
                    pass
        self._scan.token(";")
        self._words.newlines()
        self._scan.expect("do")
        return self._list_until("done")

    def _case(self) -> list[ShellStep]:
        self._words.required_word()
        self._words.newlines()
        self._scan.expect("in")
        self._words.newlines()
        deciders = []
        while not self._scan.token(f"esac{WORD_END}"):
            while not self._scan.token(r"\)"):
                self._scan.token(r"[(|]")
                self._words.required_word()
            deciders += self._list()
            self._scan.token(";;&?|;&")
            self._words.newlines()
        return deciders

    def _simple(self) -> _Command:
        start = self._scan.place
        words: list[str] = []
        self._substituted = []
        while word := self._argument(words):
            if words or not _ASSIGNMENT.match(word):
                words.append(word.strip("'\"\\") or word)
                self._scan.copy(_NUMBERS)  # at once, as a genome may have thousands
        if self._scan.place == start:
            raise self._scan.missing("a command")
        if not words:
            return _Command(self._substituted)
        program = PurePath(words[0]).name or words[0]
        steps, deciders = self._functions.get(program, ([], []))
        self._seen += steps
        return _Command(deciders, words, program)

    def _argument(self, before: list[str]) -> str:
        """Parse a command's next word after any redirections, minding who will read it again."""
        while self._words.redirection(before):
            pass
        if takes_script(before):
            with self._words.reread_by("sh -c"):
                return self._inner_script() or self._words.word()
        with self._words.reread_by(before[0] if before and before[0] in _READ_AGAIN else ""):
            return self._words.word()

    def _inner_script(self) -> str:
        """Leave it to the shell of `sh -c '...'` to expand the texts, if its script is known."""
        match = self._scan.peek(f"[ \t]*({_LITERAL_WORD}){WORD_END}")
        if not match or not HOLE.search(match[1]):
            return ""
        self._scan.skip(match.re.pattern)
        inner = Script(shlex.split(match[1])[0], self._texts, watch=False)
        self._scan.write(" " + shlex.quote(inner.code))
        return match[1]


def _allow(steps: list[ShellStep]) -> None:
    for step in steps:
        step.allow()
