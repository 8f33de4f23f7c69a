"""These are the keys of an arm of the toy."""

from typing import Literal

from pydantic import Field

from kernel.specs.settings import Settings


class ToyOptions(Settings):
    edges: Literal["intact", "reversed", "removed"] = "intact"
    """What is done to the test graphs, with the weights and labels left as they are."""
    evidence: Literal["none", "empty", "induced", "bridge", "steiner"] = "none"
    """The edges that a reader is handed. With none, the ranker answers by the signs of its logits."""
    k: int = Field(default=3, ge=1, le=12)
    """How many of the ranker's top nodes are candidates."""
    reader: Literal["symbolic", "model"] = "symbolic"
    """The reader is exact traversal of the evidence ("symbolic"), or the backbone ("model")."""
