"""These are the keys of a link-prediction arm."""

from typing import Literal

from pydantic import Field

from kernel.specs.settings import Settings


class LinkOptions(Settings):
    states: Literal["counts", "vectors"] = "counts"
    """A node's state is soft counts of paths, or a vector with a learned update after each hop."""
    hops: int = Field(default=4, ge=1, le=12)
    """The number of rounds of propagation."""
    width: int = Field(default=32, ge=2, le=512)
    """The width of a node's state."""
