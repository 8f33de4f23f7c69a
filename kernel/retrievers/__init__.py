"""Retrievers find the evidence for a question. A new one is one file and one line here. None loads torch on import."""

from kernel.retrievers.dense import Dense
from kernel.retrievers.retriever import Retriever
from kernel.retrievers.search.retriever import Search
from kernel.retrievers.spreading import Spreading

RETRIEVERS: dict[str, type[Retriever]] = {
    "spreading": Spreading,
    "search": Search,
    "dense": Dense,
}
DEFAULT_RETRIEVER = "spreading"
