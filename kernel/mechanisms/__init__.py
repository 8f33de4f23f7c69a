"""Mechanisms carry a graph into the model. A new one is one file and one line here."""

from kernel.mechanisms import own
from kernel.mechanisms.adapter import Adapter
from kernel.mechanisms.bridge import Bridge
from kernel.mechanisms.core import Core
from kernel.mechanisms.mechanism import Mechanism
from kernel.mechanisms.pooled import Pooled
from kernel.mechanisms.soft_prompt import SoftPrompt
from kernel.mechanisms.subgraph_core import SubgraphCore
from kernel.specs.spec import Arm
from kernel.usercode.parts import Part

MECHANISMS: dict[str, type[Mechanism]] = {
    "pooled": Pooled,
    "core": Core,
    "bridge": Bridge,
    "subgraph-core": SubgraphCore,
    "soft-prompt": SoftPrompt,
    "adapter": Adapter,
}


def mechanism_of(arm: Arm) -> type[Mechanism] | None:
    """Return the arm's mechanism, or None if it injects nothing."""
    return mechanism_named(arm.part("mechanism"))


def mechanism_named(name: str | Part) -> type[Mechanism] | None:
    return MECHANISMS.get(name) if isinstance(name, str) else own.load(name)
