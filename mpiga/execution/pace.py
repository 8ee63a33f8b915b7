"""How long calls take, from the latest ones."""

from collections import deque

from mpiga.table import Array

_REMEMBERED = 512


class Pace:
    """Follows how long a fitness's calls take: in seconds a design, and 0 until one succeeds."""

    def __init__(self) -> None:
        self.mean = self.median = self.long = self.cpu_share = 0.0
        self._recent: deque[float] = deque(maxlen=_REMEMBERED)
        self._cpu = self._wall = 0.0
        self._unseen = 0

    def add(self, seconds: float, designs: int = 1, cpu: float = 0.0) -> None:
        self._recent.append(seconds / designs)
        self._cpu, self._wall = 0.99 * self._cpu + cpu, 0.99 * self._wall + seconds
        self._unseen += 1
        if self._unseen * 16 >= len(self._recent):
            self._unseen = 0
            ordered = sorted(self._recent)
            self.mean = max(sum(ordered) / len(ordered), 1e-9)
            self.median, self.long = ordered[len(ordered) // 2], ordered[len(ordered) * 9 // 10]
            self.cpu_share = self._cpu / (self._wall or 1)

    def recall(self, durations: Array) -> None:
        """Learn from the calls of earlier jobs."""
        for seconds in durations[-_REMEMBERED // 8 :].tolist():
            self.add(seconds)
        self._wall = 0.0  # they ran on other cores
