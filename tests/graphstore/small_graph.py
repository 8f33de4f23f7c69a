"""A graph that uses every part of the model, small enough to reason about by hand."""

from graphstore.graph import GraphBuilder, Relation, Side
from graphstore.records import CONTRADICTS

NEEDS = Relation("depends on", "is needed by", heads=("package",), tails=("package",))
KIND_OF = Relation("is a kind of", "includes", hierarchy=True)
IMPROVES = Relation("improves", "is improved by")
LIKE = Relation("is like", "is likened to")


def small_graph():
    b = GraphBuilder()
    dpkg = [b.source("dpkg", "The package database")]
    one = [b.source("one", "A study", doi="10.0/1", licence="CC0", credit="Its authors")]
    two = [b.source("two", "Its replication", url="https://example.org/two")]
    machine = {"half": "machine", "region": "software", "cluster": "libs", "sources": dpkg}
    mind = {"half": "cognition", "region": "memory", "cluster": "stores", "sources": one}
    apt = b.node("package", "apt", "The package manager", attributes={"version": "007"}, **machine)
    library = b.node("package", "libstdc++6", aliases=["C++ library"], **machine)
    memory = b.node("concept", "memory", **mind)
    working = b.node("concept", "working memory", aliases=["WM"], lenses={"logical": 1}, **mind)
    loop = b.node("concept", "phonological loop", lenses={"musical": 1}, **mind)
    span = b.node("concept", "digit span", lenses={"logical": 0.5}, **mind)
    debate = [Side("for", one, "Found it"), Side("against", two, "Did not")]
    styles = b.node("claim", "learning styles", status="refuted", sides=debate, **mind)
    training = b.node("concept", "brain training", **mind)
    b.edge(apt, NEEDS, library, sources=dpkg)
    b.edge(working, KIND_OF, memory, sources=one)
    b.edge(loop, KIND_OF, working, sources=one)
    b.edge(span, KIND_OF, working, sources=one)
    b.edge(training, IMPROVES, working, status="debated", confidence=0.5, sources=one, sides=debate)
    b.edge(styles, IMPROVES, memory, status="refuted", sources=two)
    b.edge(training, CONTRADICTS, span, sources=two)
    b.edge(library, LIKE, memory, confidence=0.25, sources=one, attributes={"analogy": "yes"})
    return b.build()
