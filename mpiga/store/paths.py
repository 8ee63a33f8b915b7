"""Where the files of a run are."""

import errno
import itertools
import os
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class RunPaths:
    """The names of a run's files: its head, and all else in a folder beside that."""

    head: Path  # the .h5 that the user names

    @property
    def folder(self) -> Path:
        return self._beside_head(".files")

    def _beside_head(self, ending: str) -> Path:
        return self.head.with_name(self.head.name.removesuffix(".h5") + ending)

    @property
    def lock(self) -> Path:
        return self.folder / "lock"

    @property
    def status(self) -> Path:
        return self.folder / "status.json"

    def part(self, number: int) -> Path:
        return self.folder / f"part-{number:05}.h5"

    def journal(self, number: int) -> Path:
        return self.folder / f"journal-{number:08}"

    def journals(self) -> list[Path]:
        return sorted(self.folder.glob("journal-*"))

    @property
    def jobs(self) -> Path:
        """Where a submission keeps its scripts and logs."""
        return self.folder / "jobs"

    def score_journal(self, run: str, generation: int | str, job: str) -> Path:
        return self.folder / f"scores-{run}-{generation}-{job}"

    def score_journals(
        self, run: str = "*", generation: int | str = "*", job: str = ""
    ) -> list[Path]:
        """The journals of a chain's score jobs, or of those whose names begin with `job`."""
        pattern = self.score_journal(run, generation, f"{job}-*" if job else "*")
        return sorted(self.folder.glob(pattern.name))

    def checkpoint_files(self) -> list[Path]:
        """What an unfinished run has beside its head."""
        return [*sorted(self.folder.glob("part-*.h5")), *self.journals(), *self.score_journals()]

    def contents(self) -> list[Path]:
        """All that the folder holds of the run, as against the job that has it locked."""
        of_the_job = (self.lock.stem, self.status.stem, self.jobs.stem)
        return [path for path in self.folder.glob("*") if path.stem not in of_the_job]

    def set_aside(self) -> RunPaths:
        """Move the run to the first free name: run.1.h5, run.2.h5 and so on."""
        names = (RunPaths(self._beside_head(f".{number}.h5")) for number in itertools.count(1))
        aside = next(new for new in names if not (new.head.exists() or new.folder.exists()))
        if self.head.exists():
            self.head.rename(aside.head)
        for path in self.contents():
            aside.folder.mkdir(exist_ok=True)
            path.rename(aside.folder / path.name)
        return aside


def sync_folder(folder: Path) -> None:
    """Make a new name in this folder survive the loss of the node."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno != errno.EINVAL:  # some network file systems have no such call
            raise
    finally:
        os.close(descriptor)
