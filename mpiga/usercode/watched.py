"""What is known of one file that scores may depend on."""

import contextlib
import time
from pathlib import Path

import msgspec

from mpiga.usercode.files import Role, Stamp, digest, listing_digest, stamp

_SAMPLE = 2**20  # bytes of a nearby file that are hashed; for the rest, its size and time stand


class Watched(msgspec.Struct, omit_defaults=True):
    """A file as it was when it was last looked at. Checkpoints keep these."""

    path: str
    role: Role
    noted: float  # when; of two notes on one file, the later holds
    stamp: Stamp | None = None
    digest: str = ""
    traced: bool = False  # whether Python reads it, so that a call's write would be seen too
    shared: bool = False  # whether the programs of calls on several ranks seem to write it
    steady: bool = False  # whether it has stayed the same through a call
    grew_at: float = 0.0  # when it grew before that, as a log would
    changes: int = 0  # in jobs, to no effect on a design's score

    def renew(self, role: Role | None = None) -> None:
        """Take it as it is now, perhaps in another role."""
        self.role = role or self.role
        self.noted = time.time()
        self.stamp = stamp(self.path)
        self.digest = "" if self.role == "output" else self._digest(self.stamp)

    def mark_traced(self) -> None:
        self.traced = True

    def mark_shared(self) -> None:
        self.shared = True

    def mark_steady(self) -> None:
        self.steady = True
        self.grew_at = 0.0

    def mark_changed_since(self, earlier: Stamp | None) -> None:
        """Go back to the state that a call has read, whose content is gone."""
        self.stamp = earlier
        self.digest = "unknown"

    def count_changes(self, count: int) -> None:
        self.changes += count

    def has_changed(self) -> bool:
        if self.role == "output" or (now := stamp(self.path)) == self.stamp:
            return False
        if self._digest(now) != self.digest:
            return True
        self.stamp = now
        return False

    def has_grown_like_a_log(self) -> bool:
        """Whether it has only been added to, and has neither stood still nor been traced."""
        before = self.stamp.size if self.stamp else 0
        now = stamp(self.path)
        if self.steady or self.traced or not now or now.size <= before:
            return False
        hashed = min(before, _SAMPLE) if self.role == "nearby" else before
        with contextlib.suppress(OSError):
            return self.digest.startswith(digest(Path(self.path), hashed))
        return False

    def accept_growth(self) -> None:
        """Take it as it is now, and as an output if it has grown twice."""
        self.renew("output" if self.grew_at else None)
        self.grew_at = 0.0 if self.grew_at else time.time()

    def _digest(self, now: Stamp | None) -> str:
        """A hash of its content. Empty if there is nothing that we, and so a call, could read."""
        path = Path(self.path)
        with contextlib.suppress(OSError):
            if now and path.is_dir():
                return listing_digest(path, only_inputs=self.role == "nearby")
            if now and self.role == "nearby" and now.size > _SAMPLE:
                return f"{digest(path, _SAMPLE)} {now.size} {now.written_ns}"
            if now:
                return digest(path)
        return ""
