"""Retrievers find the evidence for a question. A new one is one file and one line here. None loads torch on import."""

from kernel.retrievers import own
from kernel.retrievers.dense import Dense
from kernel.retrievers.retriever import Retriever
from kernel.retrievers.search.bridges import BridgeSearch
from kernel.retrievers.search.retriever import Search
from kernel.retrievers.spreading import Spreading
from kernel.usercode.parts import Part

RETRIEVERS: dict[str, type[Retriever]] = {
    "spreading": Spreading,
    "search": Search,
    "bridge-search": BridgeSearch,
    "dense": Dense,
}
DEFAULT_RETRIEVER = "spreading"


def retriever_of(name: str | Part) -> type[Retriever]:
    return RETRIEVERS[name] if isinstance(name, str) else own.kind_of(name)
