"""One run of a user's Python system: the graphs that it is built on, and the calls to it."""

import asyncio
import inspect
import threading
from collections.abc import Awaitable, Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import Any

import numpy as np

from graphstore.as_networkx import Networkx
from graphstore.errors import InputError
from graphstore.evidence import Evidence
from graphstore.graph import Graph
from graphstore.hashing import content_hash
from kernel.evidence.controls import control_of
from kernel.evidence.edits import Editor
from kernel.evidence.views import Shown, View
from kernel.failures import ExternalError
from kernel.orders import Response
from kernel.questions import Question, unframed
from kernel.systems.external.asking import Request, Threads
from kernel.systems.external.system import Answered, Respondent, valid_text
from kernel.tasks import reach
from kernel.usercode import loading
from kernel.usercode.parts import Part

EMPTY_GRAPH_ADVICE = (
    ' Have it return "" when it finds no answer. If it cannot take an empty graph, give its arms probe_off = false, '
    'and not the control "no-graph".'
)


class PipelineRun(Respondent):
    @cached_property
    def part(self) -> Part:
        part = self.arm.part("system")
        assert isinstance(part, Part)
        return part

    @cached_property
    def threads(self) -> Threads:
        return Threads(self.arm.options["concurrency"], self.arm.options["timeout"], self.part.reference)

    @cached_property
    def _kept(self) -> dict[str, Pipeline]:
        """A run that is asked questions by hand keeps its builds, by their graphs' hashes."""
        return {}

    def answer(self, questions: Sequence[Question], probe: str = "") -> Answered:
        view = View.of(self.arm, self.seed, probe)
        if probe == "off" or control_of(view.control).blind:
            empty = replace(self.store.graph, nodes=[], edges=self.store.graph.edges[:0])
            return Answered(self._ask(empty, "the empty graph", questions), questions)
        graph, asked = self.store.graph_of(view), list(questions)
        if probe not in ("edited", "distracted"):
            which = "a rewired graph" if probe else "the graph" if graph is self.store.graph else "its control's graph"
            return Answered(self._ask(graph, which, asked), asked)
        responses: dict[int, Response] = {}
        for edited, own in self._edited(graph, questions, on_path=probe == "edited"):
            responses.update(zip(own, self._ask(edited, "an edited graph", list(own.values())), strict=True))
            asked = [own.get(index, question) for index, question in enumerate(asked)]
        if probe == "edited":  # Where the right option has moved, what used to be true is no longer accepted.
            asked = [q._replace(true_nodes=[]) if i in responses and not q.free else q for i, q in enumerate(asked)]
        self.edited[probe] = len(responses) / len(asked)
        left = [index for index in range(len(asked)) if index not in responses]  # These were answered on this graph.
        responses.update(zip(left, self._ask(graph, "the graph", [asked[index] for index in left]), strict=True))
        return Answered([responses[index] for index in range(len(asked))], asked)

    @cached_property
    def edited(self) -> dict[str, float]:
        """This has the share of the questions that each editing probe could edit."""
        return {}

    def figures(self, run: int, own: Answered) -> dict[str, float]:
        return {f"{probe}_share": share for probe, share in self.edited.items()}

    def _edited(
        self, graph: Graph, questions: Sequence[Question], *, on_path: bool
    ) -> Iterator[tuple[Graph, dict[int, Question]]]:
        """The system does not say which path it took, so the edit is to the one that best explains the answers."""
        nothing = Evidence.of_nodes(np.zeros(0, dtype=np.int64))
        routes = reach.routes_of(self.store.graph, questions, certain=True)
        shown = [Shown(nothing._replace(routes=own), question) for own, question in zip(routes, questions, strict=True)]
        return Editor(graph, self.seed, on_path=on_path).edited_graphs(shown)

    def _ask(self, graph: Graph, which: str, questions: Sequence[Question]) -> list[Response]:
        arguments = self.arm.options["arguments"]
        pipeline = self._kept.get(graph.hash) or Pipeline(self.part, arguments, self.seed, graph, which)
        if self.keeps_builds:
            self._kept[graph.hash] = pipeline
        built_from = content_hash([self.part.identity, arguments, self.seed, graph.hash])
        given = [(unframed(question.text), [] if question.free else list(question.options)) for question in questions]
        requests = [Request(content_hash([built_from, *each]), partial(pipeline.answer, *each)) for each in given]
        return self.asker.ask(requests, self.threads, pipeline.build)


class Pipeline:
    """The user's system on one graph. It is given a question's words and any options, and nothing else of it."""

    def __init__(self, part: Part, arguments: dict[str, Any], seed: int, graph: Graph, which: str) -> None:
        self.part, self.arguments, self.seed, self.graph, self.which = part, arguments, seed, graph, which
        self.function: Any = None

    def build(self) -> None:
        """Each build imports the code afresh, since a cache in a module would answer from another graph."""
        if self.function is not None:
            return
        loading.seed_generators(self.seed)
        self._loaded = loading.Loaded(self.part.code)
        build = self._loaded.function(self.part)
        arguments = ({"seed": self.seed} if loading.takes(build, "seed") else {}) | deepcopy(self.arguments)
        function = self._call(partial(build, Networkx(self.graph).make(), **arguments), "")
        if not callable(function):
            raise InputError(
                f"{self.part.reference} returned {loading.shown(function)}. It must return a function from a question "
                "to its answer."
            )
        self.function, self._takes_options = function, loading.takes(function, "options")

    def answer(self, question: str, options: list[str]) -> Response:
        extra = {"options": options} if self._takes_options else {}
        said = self._call(partial(self.function, question, **extra), f" on the question {question!r}")
        if isinstance(said, str):
            return Response(valid_text(said))
        if isinstance(said, list | tuple | set | frozenset) and all(isinstance(each, str) for each in said):
            return Response(list(map(valid_text, sorted(said) if isinstance(said, set | frozenset) else said)))
        raise InputError(
            f"For the question {question!r}, the function from {self.part.reference} returned {loading.shown(said)}. "
            'It must return a text, or a list of texts. For no answer, return "" or [].'
        )

    def _call(self, function: Callable[[], Any], occasion: str) -> Any:
        try:
            with loading.calling(self.part, f"{occasion}, given {self.which}"):
                result = function()
                if inspect.isawaitable(result):
                    result = asyncio.run_coroutine_threadsafe(_awaited(result), _event_loop()).result()
                return result
        except ExternalError as error:
            raise ExternalError(f"{error}{EMPTY_GRAPH_ADVICE * (not self.graph.nodes)}") from error.__cause__


async def _awaited(result: Awaitable[Any]) -> Any:
    return await result


@cache
def _event_loop() -> asyncio.AbstractEventLoop:
    """Return the one loop for all calls to async code, whose clients and locks belong to the loop that made them."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop
