"""What the outside systems share: how a run is scored, and how a finished one is asked."""

import re
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import cached_property
from typing import ClassVar, NamedTuple

from graphstore.errors import InputError
from graphstore.evidence import Abstention
from graphstore.graph import Graph
from kernel.asking.reply import Reply
from kernel.asking.replying import Outcome, Replier, checked
from kernel.evidence import audit
from kernel.evidence.store import EvidenceStore
from kernel.evidence.views import Shown, View
from kernel.orders import Emit, Finished, Response, Run, Started, WorkOrder
from kernel.predictions import Predictions
from kernel.questions import UNKNOWN, Question, framed
from kernel.specs.spec import Arm
from kernel.systems.external import judging
from kernel.systems.external.asking import Asker, StoppedError, Threads
from kernel.systems.system import ArmDraft, FinishedRun, System, TrainedRun
from kernel.tasks import task_of


def check_variable(name: str, where: str) -> None:
    """Capitals tell a variable's name from a key that was pasted in its place, which the error must not repeat."""
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
        raise InputError(f'{where} takes the name of an environment variable, in capitals, such as "OPENAI_API_KEY".')


def valid_text(text: str) -> str:
    """Replace any half of a character, which could not be stored."""
    return text.encode(errors="replace").decode()


class Answered(NamedTuple):
    responses: list[Response]
    questions: Sequence[Question]  # with the answers that are right for what the system was given
    shown: Sequence[Shown] | None = None  # any evidence that kg retrieved for it


class Respondent(ABC):
    """One run of an outside system."""

    keeps_builds = False  # whether it will be asked again on the same graphs, one question at a time

    def __init__(self, arm: Arm, seed: int, store: EvidenceStore, train: Sequence[Question], asker: Asker) -> None:
        self.arm, self.seed, self.store, self.train, self.asker = arm, seed, store, train, asker

    @cached_property
    @abstractmethod
    def threads(self) -> Threads: ...

    @abstractmethod
    def answer(self, questions: Sequence[Question], probe: str = "") -> Answered: ...

    def figures(self, run: int, own: Answered) -> dict[str, float]:
        """Return any figures of its own, once the run and its probes have been answered."""
        return {}

    def close(self) -> None:
        self.threads.pool.terminate()


class ExternalSystem(System):
    repeatable = False  # The model behind a name, or an index that a pipeline reads, can change without a trace.
    place: ClassVar[str]  # where its runs are said to have run

    @abstractmethod
    def respondent(self) -> type[Respondent]: ...

    def check_task(self, draft: ArmDraft) -> None:
        if draft.task.linear_probe:
            raise InputError(
                f"{draft.where}: a {draft.task.kind} task reads hidden states, which {draft.system} lacks."
            )

    def run(self, order: WorkOrder, emit: Emit, stopping: Callable[[], bool]) -> None:
        spec, task, asker = order.spec, task_of(order.spec.task), Asker(order.responses, emit, stopping)
        store = EvidenceStore(self.graph_for(task.visible(order.graph), order.held_out), features=spec.features)
        runs = [(pack.id, run) for pack in order.packs for run in pack.runs]
        asker.progress.planned["asking"] = len(order.held_out) * sum(1 + len(spec.arms[r.arm].probes) for _, r in runs)
        emit(Started.on(self.place, "its own precision"))
        with suppress(StoppedError):
            for pack, run in runs:
                with closing(self.respondent()(spec.arms[run.arm], run.seed, store, order.train, asker)) as respondent:
                    emit(_scored(respondent, pack, run, order.held_out, names=task.holds_to_names(order.train)))

    def graph_for(self, graph: Graph, questions: Sequence[Question]) -> Graph:
        """Return the graph that its runs start from, given the one that the task lets them see."""
        return graph

    def load(self, run: FinishedRun, device: str) -> TrainedRun:
        return _Askable(run, self.respondent())


def _scored(respondent: Respondent, pack: int, run: Run, questions: Sequence[Question], *, names: bool) -> Finished:
    arm, store, asker = respondent.arm, respondent.store, respondent.asker
    asker.run, predictions, figures = run.id, dict[str, Predictions](), dict[str, float]()
    for probe in ["", *arm.probes]:
        asker.progress.announce(f"asking {f'{run.arm}:{probe}'.rstrip(':')} at seed {run.seed}", pack)
        answered = respondent.answer(questions, probe)
        made = judging.judged(store, [each.answer for each in answered.responses], answered.questions, names=names)
        if not probe:
            own = answered
            made = replace(made, traces=audit.traces(store, own.shown, None) if own.shown else None)
        predictions[probe] = made
    if (changed := audit.answers_changed(store, View.of(arm, run.seed), questions)) is not None:
        figures["answers_changed"] = changed
    return Finished(run.id, predictions, figures | respondent.figures(run.id, own))


class _Askable:
    """A finished run, which is asked anew for each question that is typed in."""

    def __init__(self, run: FinishedRun, kind: type[Respondent]) -> None:
        self.run, self.task, self.notices = run, task_of(run.spec.task), list[str]()
        self.replier = Replier(self.task, run.graph, run.other_graph, run.spec.features)
        store, train = self.replier.store, list(map(self.replier.renumbering.of_example, run.train))
        self.replier.frame = store.linker.frame_of([question.text for question in train])
        self.respondent = kind(run.spec.arms[run.arm], run.seed, store, train, Asker())
        self.respondent.keeps_builds = True
        weakref.finalize(self, self.respondent.close)

    def ask(self, text: str) -> Reply:
        """Such a system finds its own way, so it abstains only by saying nothing or "unknown" itself."""
        question = self.replier.passage(framed(text := checked(text)))._replace(free=True)
        on, arm = self.respondent.answer([question]), self.respondent.arm
        off = self.respondent.answer([question], "off") if "off" in arm.probes or not arm.traits.reads_graph else None
        said, names = on.responses[0].answer, self.task.holds_to_names(self.run.train)
        answers = judging.answers_in(said, question, self.replier.store.linker, [], names=names)
        declined = [each.casefold().rstrip(".") for each in answers] in ([], [UNKNOWN])
        outcome = Outcome(
            answers[0] if answers else "",
            judging.as_text(off.responses[0].answer) if off else "",
            answers,
            on.shown[0].evidence._replace(answers=None) if on.shown else None,
            abstention=Abstention("node") if declined else None,
        )
        reply = self.replier.reply(text, question, outcome, lambda other: False)
        if declined and question.mentions:
            reply |= {"lacks": None, "reason": f"{self.run.arm} gave none, and does not say why."}
        return reply | {"answer": judging.as_text(said)}

    def perplexity(self, passages: Sequence[str]) -> dict[str, dict[str, float]]:
        raise InputError(f"{self.run.arm} gives only answers, and perplexity needs a model's likelihoods.")
