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

    def renew(self) -> None:
        """Take it as it is now."""
        self.noted, self.stamp = time.time(), stamp(self.path)
        self.digest = "" if self.role == "output" else self._digest(self.stamp)

    def has_changed(self) -> bool:
        if self.role == "output" or (now := stamp(self.path)) == self.stamp:
            return False
        if self._digest(now) != self.digest:
            return True
        self.stamp = now
        return False

    def has_only_grown(self) -> bool:
        before, now = (self.stamp or (0,))[0], (stamp(self.path) or (0,))[0]
        hashed = min(before, _SAMPLE) if self.role == "nearby" else before
        with contextlib.suppress(OSError):
            return now > before and self.digest.startswith(digest(Path(self.path), hashed))
        return False

    def _digest(self, now: Stamp | None) -> str:
        """Empty if there is nothing that we, and so a call, could read."""
        path = Path(self.path)
        try:
            if now and path.is_dir():
                return listing_digest(path, only_inputs=self.role == "nearby")
            if now and self.role == "nearby" and now[0] > _SAMPLE:
                return f"{digest(path, _SAMPLE)} {now[0]} {now[1]}"
            return digest(path) if now else ""
        except OSError:
            return ""
