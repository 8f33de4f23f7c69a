"""Mechanisms carry a graph into the model. A new one is one file and one line here."""

from kernel.mechanisms.core import Core
from kernel.mechanisms.mechanism import Mechanism
from kernel.mechanisms.pooled import Pooled

MECHANISMS: dict[str, type[Mechanism]] = {"pooled": Pooled, "core": Core}
