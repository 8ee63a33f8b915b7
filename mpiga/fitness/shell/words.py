"""Parse the words of a shell command, and write each hole as a variable, quoted for its place."""

import re
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from mpiga.fitness.shell.scanner import Scanner
from mpiga.fitness.shell.texts import Texts, runs_its_input
from mpiga.fitness.templates import HOLE

_REDIRECTION = r"\d*(?:<<<|<<-?|[<>]&|>>|>\||<>|[<>](?!\())|&>>?"
_DELIMITER = r"""(?:'[^'\0]*'|"[^"\0]*"|\\[^\0]|[^\s;&|()<>'"\\\0])+"""


class _HereDocument(NamedTuple):
    delimiter: str  # as it is written, with any quotes
    piece: int  # the delimiter's number in the scanner
    strips_tabs: bool
    command: list[str]  # the words of the command that reads it


class WordParser:
    """Parses words, redirections and here-documents, with their quotes and expansions.

    `substitution` parses the commands in $(...) or, if it is passed True, in <(...).
    """

    def __init__(self, scan: Scanner, texts: Texts, substitution: Callable[[bool], None]) -> None:
        self._scan, self._texts, self._parse_substitution = scan, texts, substitution
        self._documents: list[_HereDocument] = []  # whose bodies begin on the next line
        self._rereader = ""  # the program that would run the current word as shell code

    @contextmanager
    def reread_by(self, program: str) -> Iterator[None]:
        """Refuse texts that this program, if one is named, would take for shell code."""
        outer = self._rereader
        self._rereader = program
        yield
        self._rereader = outer

    def newlines(self) -> None:
        """Parse any line ends, and the here-documents that follow them."""
        while self._scan.token("\n"):
            while self._documents:
                self._here_document(self._documents.pop(0))

    def redirection(self, command: list[str]) -> bool:
        operator = self._scan.token(_REDIRECTION).lstrip("0123456789")
        if operator in ("<<", "<<-"):
            self._scan.blanks()
            delimiter = self._scan.skip(_DELIMITER)
            if not delimiter:
                raise self._scan.missing("a plain word")
            piece = self._scan.write(delimiter)
            self._documents.append(_HereDocument(delimiter, piece, operator == "<<-", command))
        elif operator:
            self.required_word()
        return bool(operator)

    def _here_document(self, document: _HereDocument) -> None:
        end = shlex.split(document.delimiter)[0]
        tabs = "\t*" if document.strips_tabs else ""
        last_line_pattern = rf"(?:(?<=\n){tabs}{re.escape(end)}(?:\n|\Z)|\Z)"
        body = self._scan.skip(f".*?(?={last_line_pattern})")
        last_line = self._scan.skip(last_line_pattern)
        if end != document.delimiter:  # it is quoted, so the shell would expand nothing
            if not HOLE.search(body):
                self._scan.write(body + last_line)
                return
            body = re.sub(r"[$`\\]", r"\\\g<0>", body)  # it must expand our variables alone
            self._scan.rewrite(document.piece, "MPIGA_END")
            last_line = "MPIGA_END\n"
        rereader = document.command[0] if runs_its_input(document.command) else ""
        with self._scan.reading(body), self.reread_by(rereader):
            self._expand_until(r"\Z")
        self._scan.write(last_line)

    def required_word(self) -> None:
        if not self.word():
            raise self._scan.missing("a word")

    def word(self) -> str:
        """Parse the next word, if there is one, and give it as it was written."""
        scan = self._scan
        if not scan.is_next(r"[^ \t\n;&|()<>]|[<>]\("):
            return ""
        scan.blanks()
        start = scan.place
        if scan.copy(r"[<>]\("):
            self._substitution(is_pipe=True)
        elif scan.copy(r"\w+\+?=\("):  # an array of bash
            while self.word() or scan.token("\n"):
                pass
            scan.expect(r"\)")
        self._unquoted(r"""[^ \t\n;&|()<>'"\\$`\0]+""")
        return scan.since(start)

    def _unquoted(self, literal: str) -> None:
        """Parse a run of `literal` text, quotes, escapes, holes and expansions."""
        scan = self._scan
        while True:
            scan.skip(r"\\(?=\0)")
            if quote := scan.copy(r"\$?'"):  # in bash's $'...', a backslash escapes
                inside = r"[^'\0]+" if quote == "'" else r"[^'\\\0]+|\\[^\0]"
                while scan.copy(inside) or self._hole('\'"{}"' + quote):
                    pass
                scan.expect("'", "a closing '")
            elif scan.copy('"'):
                self._expand_until('"')
            elif not (scan.copy(rf"{literal}|\\.?") or self._hole('"{}"') or self._expansion()):
                return

    def _expand_until(self, closer: str) -> None:
        """Parse the inside of double quotes, or of a here-document."""
        scan = self._scan
        while not scan.peek(closer):
            if scan.skip(r"\\(?=\0)"):
                scan.write("\\\\")
            elif not (self._hole("{}") or self._expansion(closer) or scan.copy(r"\\.|\w+|.")):
                raise scan.missing(f"a closing {closer}")
        scan.copy(closer)

    def _hole(self, quoting: str) -> bool:
        """Parse a hole, if there is one here, and write its variable into the {} of `quoting`."""
        hole = self._scan.skip(HOLE.pattern)
        if not hole:
            return False
        if self._rereader:
            self._texts.refuse_as_code(hole, self._rereader)
        self._scan.write(quoting.format(self._texts.reference(hole)))
        return True

    def _expansion(self, closer: str = "") -> bool:
        """Parse what starts with $ or a backtick. `closer` ends the quotes around it, if any."""
        scan = self._scan
        if scan.copy(r"\$\(\("):
            self.arithmetic()
        elif scan.copy(r"\$\("):
            self._substitution()
        elif scan.copy(r"\$\{"):
            apostrophe_quotes = not closer or scan.peek(r"\w+[#%]")  # in "...", only in a pattern
            self._unquoted(r"""[^}'"\\$`\0]+""" if apostrophe_quotes else r"""[^}"\\$`\0]+""")
            scan.expect(r"\}")
        elif backticks := scan.skip(r"`(?:[^`\\]|\\.)*`"):
            escaped = r'\\([$`\\"])' if closer == '"' else r"\\([$`\\])"
            scan.write("$( ")
            with scan.reading(re.sub(escaped, r"\1", backticks[1:-1]) + "\n)"), self.reread_by(""):
                self._substitution()
        elif scan.skip(r"\$(?=\0)"):
            scan.write("\\$")
        else:
            return bool(scan.copy(r"\$\$?"))
        return True

    def _substitution(self, is_pipe: bool = False) -> None:
        outer = self._documents
        self._documents = []
        self._parse_substitution(is_pipe)
        self._documents = outer

    def arithmetic(self) -> None:
        """Parse the rest of ((...))."""
        depth = 2
        while depth:
            if hole := self._scan.peek(HOLE.pattern):
                self._texts.refuse_as_code(hole[0], "$(( ))")
            if not (self._hole("{}") or self._expansion()):
                character = self._scan.copy(".")
                if not character:
                    raise self._scan.missing("))")
                depth += {"(": 1, ")": -1}.get(character, 0)
