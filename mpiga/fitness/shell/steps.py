"""Tell which exit statuses inside a shell command are failures.

A shell reports only its last status. So each step is wrapped to note its own in a file and pass it
on unchanged: the command takes the branches that it would take without us.
"""

import re
import signal
from dataclasses import dataclass

NOTES = "MPIGA_STATUSES"  # the variable that names the file
NOTE_FUNCTION = (
    f'_mpiga_note() {{ [ "$2" = 0 ] || command echo "$1 $2" >> "${NOTES}"; return "$2"; }}; '
)

# Status 1 from these means "no".
QUESTIONS = re.compile(r"\w*grep|rg|test|\[\[?|cmp|diff|expr|let|read|which|type|hash|kill")
_READS_ALL = {"cat", "sort", "tail", "tee", "wc"}
_STOPS_EARLY = re.compile(
    r"\bhead\b|grep\b.*\s(-[a-zA-Z]*[qml]|--quiet|--max-count)|awk\b.*\bexit|sed\b.*[\W\d]q\b"
)
_CUT_OFF = (128 + signal.SIGPIPE, 120)  # 120 is Python's, when it cannot flush its output


@dataclass(eq=False)
class Step:
    """A program, a function call or a group within a shell command."""

    program: str = ""
    source: str = ""
    question: bool = False  # its status 1 is no failure
    allowed: bool = False  # the command deals with its status itself
    may_be_cut_off: bool = False  # by a reader that closes its pipe

    def pipe_into(self, reader: "Step", errors_diverted: bool) -> None:
        """Take note of a later member of this step's pipeline."""
        self.may_be_cut_off |= reader.program not in _READS_ALL
        if errors_diverted and _STOPS_EARLY.search(reader.source):
            self.question = True  # its word about the broken pipe would not reach us

    def failed(self, status: int, broken_pipe: bool) -> bool:
        """Judge a status. `broken_pipe` says whether standard error speaks of one."""
        if self.may_be_cut_off and (status in _CUT_OFF or (status == 1 and broken_pipe)):
            return False
        return not (self.question and status == 1)
