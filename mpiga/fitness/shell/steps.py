"""Tell which exit statuses inside a shell command are failures.

A shell reports only its last status. So each step is wrapped to note its own in a file and pass it
on unchanged: the command takes the branches that it would take without us.
"""

import re
import signal

NOTES = "MPIGA_STATUSES"  # the variable that names the file
NOTE_FUNCTION = (
    f'_mpiga_note() {{ [ "$2" = 0 ] || command echo "$1 $2" >> "${NOTES}"; return "$2"; }}; '
)

# A question is a step whose status 1 means "no", and is no failure.
_QUESTIONS = re.compile(r"\w*grep|rg|test|\[\[?|cmp|diff|expr|let|read|which|type|hash|kill")
_READS_ALL = {"cat", "sort", "tail", "tee", "wc"}
_STOPS_EARLY = re.compile(
    r"\bhead\b|grep\b.*\s(-[a-zA-Z]*[qml]|--quiet|--max-count)|awk\b.*\bexit|sed\b.*[\W\d]q\b"
)
_CUT_OFF = (128 + signal.SIGPIPE, 120)  # 120 is Python's, when it cannot flush its output


class ShellStep:
    """A program, a function call or a group within a shell command."""

    def __init__(self, program: str, words: list[str], source: str, is_question: bool) -> None:
        self.program, self.words, self.source = program, words, source
        self.is_question = is_question or bool(_QUESTIONS.fullmatch(program))
        self.is_allowed = words[:2] == ["command", "-v"]
        self.may_be_cut_off = False

    def allow(self) -> None:
        """Take no status for a failure, since the command deals with it itself."""
        self.is_allowed = True

    def treat_as_question(self) -> None:
        self.is_question = True

    def expect_cut_off(self) -> None:
        """Take note that the reader of this step's pipe may close it early."""
        self.may_be_cut_off = True

    def pipe_into(self, reader: ShellStep, errors_diverted: bool) -> None:
        """Take note of a later member of this step's pipeline."""
        if reader.program not in _READS_ALL:
            self.expect_cut_off()
        if errors_diverted and _STOPS_EARLY.search(reader.source):
            self.treat_as_question()  # its word about the broken pipe would not reach us

    def failed(self, status: int, broken_pipe: bool) -> bool:
        """Judge a status. `broken_pipe` says whether standard error speaks of one."""
        if self.may_be_cut_off and (status in _CUT_OFF or (status == 1 and broken_pipe)):
            return False
        return not (self.is_question and status == 1)
