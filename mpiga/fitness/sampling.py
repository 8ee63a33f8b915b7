"""What a design's score depends on, beside the design."""

from typing import Annotated, Literal, NamedTuple

from msgspec import Meta

Opponents = Annotated[int, Meta(ge=1)] | Literal["all"]


class Sampling(NamedTuple):
    noisy: bool = False  # the score depends on chance
    dynamic: bool = False  # it depends on the generation
    opponents: int | str | None = None  # how many other designs it is played against, or "all"

    @property
    def rescore(self) -> bool:
        """Whether a score goes out of date."""
        return any(self)
