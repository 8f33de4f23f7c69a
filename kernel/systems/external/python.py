"""A user's own Python system: `system = "FILE.py:NAME"` names a function that builds it from a networkx graph."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import Field

from graphstore.graph import Graph
from kernel.probes import EVIDENCE_PROBES
from kernel.questions import Question
from kernel.specs.settings import Settings, choice, parse
from kernel.specs.spec import Arm, ArmTraits, Spec
from kernel.systems.external.pipeline import PipelineRun
from kernel.systems.external.system import ExternalSystem, Respondent, check_variable
from kernel.systems.system import ArmDraft, Probes
from kernel.tasks import task_of
from kernel.usercode import loading
from kernel.usercode.parts import own_part

ARM_KEYS = ("control", "probes")  # that it takes as any arm does


class PythonSystem(ExternalSystem):
    mechanism = "python"
    place = "your own code"
    also_takes = "Its arms take `like`, `sweep`, `control`, `probes`, its function's keyword arguments, and these:"

    class Options(Settings):
        concurrency: int = Field(default=1, ge=1, le=256)
        """Questions that are asked at once, each on a thread."""
        timeout: float = Field(default=3600.0, gt=0)
        """Seconds that the build, or one answer, may take."""
        probe_off: bool = True
        """Whether each run is also scored on the empty graph, which the tripwires "air" and "side-channel" need."""
        needs_device: bool = True
        """Whether it waits for a GPU, or the CPU, to itself. If not, it starts at once and sees no GPU."""
        variables: list[str] = Field(default_factory=list)
        """Environment variables that it needs from the shell that submits it, such as an API key's."""

    def arm(self, draft: ArmDraft) -> Arm:
        """Any key that is not kg's own is an argument of the user's function."""
        where, keys, part = draft.where, dict(draft.keys), own_part(draft.system, draft.code)
        self.check_task(draft)
        choice(keys.pop("mechanism", self.mechanism), [self.mechanism], f"{where}.mechanism")
        shared = {key: keys.pop(key) for key in ARM_KEYS if key in keys}
        options = parse(self.Options, {key: keys.pop(key) for key in self.Options.model_fields if key in keys}, where)
        for name in options.variables:
            check_variable(name, f"{where}.variables")
        function, train = loading.function(part), draft.train.model_dump(exclude_unset=True)
        arguments: dict[str, Any] = {key: each for key, each in train.items() if loading.takes(function, key)} | keys
        seed = {"seed": 0} if loading.takes(function, "seed") else {}
        loading.check_call(part, ("graph",), seed | arguments, where)
        draft.check_control()
        fields = {
            "mechanism": self.mechanism,
            "options": options.model_dump() | {"arguments": arguments},
            "traits": ArmTraits(reads_graph=True, variables=options.variables),
        }
        return parse(Arm, shared | fields, where)

    def probes(self, spec: Spec, arm: str) -> Probes:
        edits = EVIDENCE_PROBES if task_of(spec.task).answers_are_nodes else ["swapped"]
        return Probes(frozenset(["off"] * spec.arms[arm].options["probe_off"]), frozenset(["off", *edits]))

    def needs_device(self, arm: Arm) -> bool:
        return bool(arm.options["needs_device"])

    def graph_for(self, graph: Graph, questions: Sequence[Question]) -> Graph:
        """It gets one graph for all the questions, so every edge that is itself an answer is taken out of that."""
        asked = [sorted(question.hidden) for question in questions if question.hidden]
        if not asked:
            return graph
        as_number = np.array([len(graph.nodes), 1])
        return graph.keeping(~np.isin(np.sort(graph.triples[:, [0, 2]]) @ as_number, np.array(asked) @ as_number))

    def respondent(self) -> type[Respondent]:
        return PipelineRun
