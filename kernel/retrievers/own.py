"""A user's own retriever: `build(graph, **options)` returns a function from a question and its topics to facts."""

from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from typing import Any, ClassVar, Self

from pydantic import ConfigDict, model_validator

from graphstore.as_networkx import Networkx
from graphstore.errors import InputError
from graphstore.evidence import Evidence, Query
from graphstore.paths.adjacency import Adjacency, Step
from kernel.questions import unframed
from kernel.retrievers.retriever import Retriever
from kernel.tasks.task import Task
from kernel.usercode import loading
from kernel.usercode.parts import Part


@cache
def kind_of(own_part: Part) -> type[Retriever]:
    """This runs none of the user's code."""

    class Own(_Adapter):
        part = own_part

        class Options(Retriever.Options):
            model_config = ConfigDict(extra="allow")

            @classmethod
            def from_task(cls, task: Task) -> dict[str, float]:
                return {"retrieved_nodes": 2 * task.retrieved_nodes}  # a fact may bring two new ones

            @model_validator(mode="after")
            def _fit_the_function(self) -> Self:
                loading.check_call(own_part, ("graph",), self.model_extra or {}, "retriever")
                return self

    return Own


class _Adapter(Retriever):
    part: ClassVar[Part]
    reads_whole_graph = True

    @cached_property
    def _form(self) -> Networkx:
        return Networkx(self.graph)

    @cached_property
    def _function(self) -> Any:
        # It gets modules of its own, since what they remember of one graph must not answer for another.
        self._loaded, graph = loading.Loaded(self.part.code), self._form.make()
        build = self._loaded.function(self.part)
        loading.seed_generators(0)
        with loading.calling(self.part):
            function = build(graph, **self.options.model_extra or {})
        if not callable(function):
            raise InputError(
                f"The retriever {self.part.reference} returned {loading.shown(function)}. It must return a function of "
                "a question and its topic nodes."
            )
        return function

    def retrieve(self, queries: Sequence[Query]) -> list[Evidence]:
        return [self.of_facts(query, self._facts(query)) for query in queries]

    def _facts(self, query: Query) -> list[Step]:
        function, text = self._function, unframed(query.text)
        with loading.calling(self.part, f" on the question {text!r}"):
            found = function(text, [self._form.keys[node] for node in query.linked])
            found = list(found) if isinstance(found, Iterable) and not isinstance(found, str) else found
        if not isinstance(found, list):
            raise self._wrong(text, f"{loading.shown(found)}, and not a list of facts")
        return list(dict.fromkeys(self._fact(text, each) for each in found))

    def _fact(self, text: str, given: Any) -> Step:
        if not isinstance(given, tuple | list) or len(given) != 3 or not all(isinstance(each, str) for each in given):
            raise self._wrong(text, f"{loading.shown(given)} as a fact")
        head, tail, adjacency = self._form.index.get(given[0]), self._form.index.get(given[2]), Adjacency.of(self.graph)
        if head is not None and tail is not None:
            leaving = adjacency.edges[adjacency.starts[head] : adjacency.starts[head + 1]]
            for relation in self._form.relations.get(given[1], ()):
                if relation in leaving[leaving[:, 2] == tail, 1]:
                    return head, relation, tail
        # A fact from anywhere else would get past the arm's control.
        raise self._wrong(text, f"{tuple(given)!r}, which is not an edge of the graph that it was given")

    def _wrong(self, text: str, what: str) -> InputError:
        return InputError(
            f"For the question {text!r}, the retriever {self.part.reference} returned {what}. It must return a list of "
            "(head, relation, tail), each in the direction that the graph has it."
        )
