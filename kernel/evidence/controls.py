"""Finding an arm's control, which is built in or is the user's own function of a networkx graph and a seed."""

from functools import partial

from numpy.random import Generator

from graphstore.as_networkx import Networkx
from graphstore.controls import CONTROLS, Control
from graphstore.errors import InputError
from graphstore.graph import Graph
from kernel.usercode import loading
from kernel.usercode.parts import Part


def control_of(name: str | Part) -> Control:
    """This runs none of the user's code. Theirs counts as corrupting, so the answers that it changes are measured."""
    if isinstance(name, str):
        return CONTROLS[name]
    return Control(name.reference, graph=partial(_changed, name), corrupts=True)


def _changed(part: Part, graph: Graph, rng: Generator) -> Graph:
    import networkx as nx

    function, form, seed = loading.function(part), Networkx(graph), int(rng.integers(2**31))
    given = form.make()
    loading.seed_generators(seed)
    with loading.calling(part):
        changed = function(given, seed)
    if not isinstance(changed, nx.DiGraph):
        raise InputError(
            f"The control {part.reference} returned {loading.shown(changed)}. It must return a directed networkx "
            "graph, which can be the one that it was given."
        )
    try:
        return form.with_edges_of(changed)
    except InputError as error:
        raise InputError(f"The graph that the control {part.reference} returned cannot be used: {error}.") from None
