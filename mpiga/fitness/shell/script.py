"""Rewrite a shell command so that values are only ever text, and each step notes its status."""

import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import PurePath

from mpiga.fitness.calls import CallFailed
from mpiga.fitness.shell.steps import NOTE_FUNCTION, QUESTIONS, Step
from mpiga.fitness.shell.texts import Texts, runs_its_input, takes_script
from mpiga.fitness.templates import HOLE

_END = r"(?=[\s;&|()<>]|\Z)"
_BLANKS = r"(?:[ \t]|\\\n)*(?:#[^\n]*)?"
_CLOSER = rf"\Z|\)|;;|;&|(?:then|elif|else|fi|do|done|esac|\}}){_END}"
_REDIRECTION = r"\d*(?:<<<|<<-?|[<>]&|>>|>\||<>|[<>](?!\())|&>>?"
_NUMBERS = r"(?: -?\d[-+.\de]*(?=\s|\Z))+"
_ASSIGNMENT = re.compile(r"\w+\+?=")
_LITERAL_WORD = re.compile(r"""(?:'[^']*'|"(?:[^"$`\\]|\\["\\])*"|\\.|[\w\0./-])+""")
_DIVERTS_ERRORS = re.compile(r"(?:\bexec|[})]|\bdone|\bfi)(?: *>+ *\S+)? *2>")  # of many steps
_RUN_SHELL_CODE = ("", ".", "source", "eval")
_READ_AGAIN = ("eval", "trap", "ssh")  # their arguments become shell code


@dataclass
class _HereDocument:
    end: str
    quoted: bool
    strip_tabs: bool
    index: int  # of its delimiter in the output
    command: list[str]  # the words of the command that reads it


@dataclass
class _Command:
    """A parsed command, with the steps whose status becomes its own."""

    step: Step
    deciders: list[Step] = field(default_factory=list)
    grouped: bool = False  # braces, a loop or a branch: its steps speak for it
    words: list[str] = field(default_factory=list)


class Script:
    """Parses a command with holes by the POSIX grammar, copying it to `code` with its changes.

    The methods that parse commands give their deciders: the steps whose status is the command's.
    """

    def __init__(self, text: str, texts: Texts, watch: bool = True) -> None:
        self._text, self._at, self._texts = text, 0, texts
        self._out: list[str] = []
        self._seen: list[Step] = []  # a function's steps come again at each call
        self._wrappers: dict[Step, tuple[int, int, str, str]] = {}
        self._functions: dict[str, tuple[list[Step], list[Step]]] = {}
        self._documents: list[_HereDocument] = []
        self._substituted: list[Step] = []  # the deciders of the last $(...)
        self._reread_by = ""  # the program that would run the current word as shell code
        self._diverts_errors = bool(_DIVERTS_ERRORS.search(text))
        self._list()
        self._expect(r"\Z", "the end")
        self.steps = [step for step in self._wrappers if watch and not step.allowed]
        for number, step in enumerate(self.steps):
            first, last, opening, closing = self._wrappers[step]
            self._out[first] = opening + self._out[first]
            self._out[last] += f'{closing} _mpiga_note {number} "$?"; }}'
        self.code = (NOTE_FUNCTION if self.steps else "") + "".join(self._out)

    # Tokens

    def _peek(self, pattern: str) -> re.Match[str] | None:
        return re.compile(pattern, re.DOTALL).match(self._text, self._at)

    def _skip(self, pattern: str) -> str:
        match = self._peek(pattern)
        self._at = match.end() if match else self._at
        return match[0] if match else ""

    def _copy(self, pattern: str) -> str:
        if text := self._skip(pattern):
            self._out.append(text)
        return text

    def _token(self, pattern: str) -> str:
        """Copy the next token if it matches. Blanks and comments go only with a token."""
        if not self._ahead(pattern):
            return ""
        self._blanks()
        return self._copy(pattern)

    def _ahead(self, pattern: str) -> bool:
        return bool(self._peek(f"(?>{_BLANKS})(?:{pattern})"))

    def _blanks(self) -> None:
        if self._skip(_BLANKS):
            self._out.append(" ")

    def _newlines(self) -> None:
        while self._token("\n"):
            documents, self._documents = self._documents, []
            for document in documents:
                self._here_document(document)

    def _expect(self, pattern: str, what: str) -> None:
        if not self._ahead(pattern):
            raise self._syntax_error(what)
        self._token(pattern)

    def _syntax_error(self, what: str) -> CallFailed:
        before = self._texts.shown(self._text[: self._at])[-30:]
        return CallFailed(
            f"fitness.command needs {what} after {before!r}. Mend it, or move it to a script"
        )

    @contextmanager
    def _reading(self, text: str, reread_by: str = "") -> Iterator[None]:
        outer = self._text, self._at, self._reread_by
        self._text, self._at, self._reread_by = text, 0, reread_by
        yield
        self._text, self._at, self._reread_by = outer

    # Commands

    def _list(self) -> list[Step]:
        deciders: list[Step] = []
        self._newlines()
        while not self._ahead(_CLOSER):
            if self._ahead(r"(?!echo|printf)[^\n;&|#]*\$\?"):
                _allow(deciders)
            first = len(self._seen)
            deciders = self._and_or()
            if self._token(";(?![;&])|&") == "&" and "$!" in self._text:
                _allow(self._seen[first:])  # $! must name the program, and not a wrapper
            self._newlines()
        return deciders

    def _and_or(self) -> list[Step]:
        first = len(self._seen)
        deciders = self._pipeline()
        while operator := self._token(r"&&|\|\|"):
            self._newlines()
            if operator == "||":
                _allow(self._seen[first:] if self._ahead(f"(?:true|:){_END}") else deciders)
            elif self._ahead(f"(?:break|continue|exit|return){_END}"):
                _allow(deciders)  # what follows is the next attempt
            deciders = deciders + self._pipeline()
        return deciders

    def _pipeline(self) -> list[Step]:
        self._token(r"time(?=[ \t]+[({])")
        negated = self._token(f"!{_END}")
        start, first = self._at, len(self._seen)
        producers: list[Step] = []
        while True:
            upstream = self._text[start : self._at]
            command = self._command(piped=bool(producers))
            diverted = "2>" in upstream or self._diverts_errors
            for producer in producers:
                producer.pipe_into(command.step, diverted)
            if runs_its_input(command.words):
                for hole in HOLE.finditer(upstream):
                    self._texts.refuse_as_code(hole[0], command.step.program)
            if not self._token(r"\|(?!\|)&?"):
                break
            producers = self._seen[first:]
            self._newlines()
        if negated:
            _allow(command.deciders)
            command.step.question = True
        return command.deciders

    def _command(self, piped: bool) -> _Command:
        """Parse one member of a pipeline, and plan the wrapper that notes its status."""
        self._blanks()
        start, first, inner = self._at, len(self._out), len(self._seen)
        self._out.append("")
        command = self._function() or self._compound() or self._simple()
        while self._redirection([]):
            pass
        step = command.step
        step.source = self._texts.shown(self._text[start : self._at])
        holds_code = step.program in _RUN_SHELL_CODE or step.program in self._functions
        if holds_code:
            step.question |= any(other.question for other in self._seen[inner:])
        # `||` keeps `set -e` from leaving before the note, but would turn it off inside code.
        opening, closing = "{ ", ";" if holds_code else " ||"
        if piped or self._ahead(r"\|(?!\|)"):
            opening, closing = "{ ( ", " )" + closing  # for `exit` and `exec` to leave
        elif command.grouped:
            step.allowed = True
        self._wrappers[step] = first, len(self._out), opening, closing
        self._out.append("")
        self._seen.append(step)
        command.deciders = [*command.deciders, step]
        return command

    def _function(self) -> _Command | None:
        head = self._token(r"function[ \t]+[\w-]+(?:[ \t]*\(\))?|[\w-]+[ \t]*\([ \t]*\)")
        if not head:
            return None
        self._newlines()
        first = len(self._seen)
        body = self._compound() or self._simple()
        self._functions[re.findall(r"[\w-]+", head)[-1]] = self._seen[first:], body.deciders
        return _Command(Step(), grouped=True)

    def _compound(self) -> _Command | None:
        if self._token(rf"\[\[{_END}"):
            while not self._token(rf"\]\]{_END}"):
                if not self._token(r"[&|()<>\n]"):
                    self._needed_word()
            return _Command(Step(question=True))
        if self._token(r"\(\((?=(?:[^()]|\([^()]*\))*\)\))"):
            self._arithmetic()
            return _Command(Step(question=True))
        keyword = self._token(rf"\(|(?:\{{|if|while|until|for|case){_END}")
        if not keyword:
            return None
        if keyword == "(":
            deciders = self._list_until(r"\)")
        elif keyword == "{":
            deciders = self._list_until(r"\}")
        elif keyword == "if":
            deciders = self._if()
        elif keyword == "case":
            deciders = self._case()
        else:
            deciders = self._loop(keyword)
        return _Command(Step(), deciders, grouped=keyword != "(")

    def _list_until(self, closer: str) -> list[Step]:
        deciders = self._list()
        self._expect(closer, closer.lstrip("\\"))
        return deciders

    def _if(self) -> list[Step]:
        _allow(self._list_until("then"))
        deciders = self._list()
        if self._token("elif"):
            return deciders + self._if()
        self._token("else")
        return deciders + self._list_until("fi")

    def _loop(self, keyword: str) -> list[Step]:
        if keyword != "for":
            _allow(self._list_until("do"))
            return self._list_until("done")
        if self._token(r"\(\("):
            self._arithmetic()
        else:
            self._needed_word()
            self._newlines()
            if self._token(f"in{_END}"):
                while self._word():
                    pass
        self._token(";")
        self._newlines()
        self._expect("do", "do")
        return self._list_until("done")

    def _case(self) -> list[Step]:
        self._needed_word()
        self._newlines()
        self._expect("in", "in")
        self._newlines()
        deciders = []
        while not self._token(f"esac{_END}"):
            while not self._token(r"\)"):
                self._token(r"[(|]")
                self._needed_word()
            deciders += self._list()
            self._token(";;&?|;&")
            self._newlines()
        return deciders

    def _simple(self) -> _Command:
        start = self._at
        words: list[str] = []
        self._substituted = []
        while True:
            if self._redirection(words):
                continue
            word = self._argument(words)
            if not word:
                break
            if words or not _ASSIGNMENT.match(word):
                words.append(word.strip("'\"\\") or word)
                self._copy(_NUMBERS)  # at once, as a genome may have thousands
        if self._at == start:
            raise self._syntax_error("a command")
        if not words:
            return _Command(Step(), self._substituted)
        program = PurePath(words[0]).name or words[0]
        steps, deciders = self._functions.get(program, ([], []))
        self._seen += steps
        step = Step(program, question=bool(QUESTIONS.fullmatch(program)))
        awaits_killed = program == "wait" and "kill " in self._text
        step.allowed = awaits_killed or words[:2] == ["command", "-v"]
        return _Command(step, deciders, words=words)

    def _argument(self, before: list[str]) -> str:
        """Parse a command's next word, minding whether another shell will read it again."""
        outer, self._reread_by = self._reread_by, ""
        if takes_script(before):
            self._reread_by = "sh -c"
        elif before and before[0] in _READ_AGAIN:
            self._reread_by = before[0]
        word = (self._reread_by == "sh -c" and self._inner_script()) or self._word()
        self._reread_by = outer
        return word

    def _inner_script(self) -> str:
        """Leave it to the shell of `sh -c '...'` to expand the texts, if its script is known."""
        match = self._peek(f"[ \t]*({_LITERAL_WORD.pattern}){_END}")
        if not match or not HOLE.search(match[1]):
            return ""
        self._at = match.end()
        inner = Script(shlex.split(match[1])[0], self._texts, watch=False)
        self._out.append(" " + shlex.quote(inner.code))
        return match[1]

    def _redirection(self, command: list[str]) -> bool:
        operator = self._token(_REDIRECTION).lstrip("0123456789")
        if operator in ("<<", "<<-"):
            self._blanks()
            word = self._copy(r"""(?:'[^'\0]*'|"[^"\0]*"|\\[^\0]|[^\s;&|()<>'"\\\0])+""")
            if not word:
                raise self._syntax_error("a plain word")
            end, index = shlex.split(word)[0], len(self._out) - 1
            self._documents.append(_HereDocument(end, end != word, "-" in operator, index, command))
        elif operator:
            self._needed_word()
        return bool(operator)

    def _here_document(self, document: _HereDocument) -> None:
        tabs = "\t*" * document.strip_tabs
        last_line = rf"(?:(?<=\n){tabs}{re.escape(document.end)}(?:\n|\Z)|\Z)"
        body = self._skip(f".*?(?={last_line})")
        end = self._skip(last_line)
        if document.quoted and not HOLE.search(body):
            self._out += [body, end]
            return
        if document.quoted:  # it must expand variables now, and nothing else
            body = re.sub(r"[$`\\]", r"\\\g<0>", body)
            self._out[document.index], end = "MPIGA_END", "MPIGA_END\n"
        with self._reading(body, document.command[0] if runs_its_input(document.command) else ""):
            self._expanding(r"\Z")
        self._out.append(end)

    # Words

    def _needed_word(self) -> None:
        if not self._word():
            raise self._syntax_error("a word")

    def _word(self) -> str:
        if not self._ahead(r"[^ \t\n;&|()<>]|[<>]\("):
            return ""
        self._blanks()
        start = self._at
        if self._copy(r"[<>]\("):
            first = len(self._seen)
            self._substitution()
            for step in self._seen[first:]:
                step.may_be_cut_off = True
        elif self._copy(r"\w+\+?=\("):  # an array of bash
            while self._word() or self._token("\n"):
                pass
            self._expect(r"\)", ")")
        while self._unquoted_part(r"""[^ \t\n;&|()<>'"\\$`\0]+"""):
            pass
        return self._text[start : self._at]

    def _unquoted_part(self, literal: str) -> bool:
        self._skip(r"\\(?=\0)")
        if self._copy(r"\$'"):  # of bash, in which a backslash escapes
            while self._copy(r"[^'\\\0]+|\\[^\0]") or self._hole("'\"{}\"$'"):
                pass
            self._expect("'", "a closing '")
        elif self._copy("'"):
            while self._copy(r"[^'\0]+") or self._hole("'\"{}\"'"):
                pass
            self._expect("'", "a closing '")
        elif self._copy('"'):
            self._expanding('"')
        else:
            return bool(self._copy(rf"{literal}|\\.?")) or self._hole('"{}"') or self._expansion()
        return True

    def _expanding(self, closer: str) -> None:
        """Parse the inside of double quotes, or of a here-document."""
        while not self._peek(closer):
            if self._skip(r"\\(?=\0)"):
                self._out.append("\\\\")
            elif not (self._hole("{}") or self._expansion(closer) or self._copy(r"\\.|\w+|.")):
                raise self._syntax_error(f"a closing {closer}")
        self._copy(closer)

    def _hole(self, form: str) -> bool:
        hole = self._skip(HOLE.pattern)
        if hole and self._reread_by:
            self._texts.refuse_as_code(hole, self._reread_by)
        if hole:
            self._out.append(form.format(self._texts.reference(hole)))
        return bool(hole)

    def _expansion(self, within: str = "") -> bool:
        """Parse what starts with $ or a backtick. `within` closes the quotes around it, if any."""
        if self._copy(r"\$\(\("):
            self._arithmetic()
        elif self._copy(r"\$\("):
            self._substitution()
        elif self._copy(r"\$\{"):
            self._parameter(quoted=bool(within))
        elif backticks := self._skip(r"`(?:[^`\\]|\\.)*`"):
            escaped = r'\\([$`\\"])' if within == '"' else r"\\([$`\\])"
            self._out.append("$( ")
            with self._reading(re.sub(escaped, r"\1", backticks[1:-1]) + "\n)"):
                self._substitution()
        elif self._skip(r"\$(?=\0)"):
            self._out.append("\\$")
        else:
            return bool(self._copy(r"\$\$?"))
        return True

    def _substitution(self) -> None:
        outer, self._documents = self._documents, []
        self._substituted = self._list_until(r"\)")
        self._documents = outer

    def _parameter(self, quoted: bool) -> None:
        """Parse the rest of ${name...}. In double quotes, ' quotes only in a pattern."""
        is_pattern = self._peek(r"\w+[#%]")
        literal = r"""[^}"\\$`\0]+""" if quoted and not is_pattern else r"""[^}'"\\$`\0]+"""
        while self._unquoted_part(literal):
            pass
        self._expect(r"\}", "}")

    def _arithmetic(self) -> None:
        depth = 2
        while depth:
            if hole := self._peek(HOLE.pattern):
                self._texts.refuse_as_code(hole[0], "$(( ))")
            if not (self._hole("{}") or self._expansion()):
                character = self._copy(".")
                if not character:
                    raise self._syntax_error("))")
                depth += (character == "(") - (character == ")")


def _allow(steps: list[Step]) -> None:
    for step in steps:
        step.allowed = True
