"""Training the retrievers that a pack's runs need, before anything else. Runs with the same view share one."""

from collections.abc import Callable, Mapping

import torch
from torch import Tensor

from kernel.engine import costs
from kernel.evidence.store import EvidenceStore
from kernel.evidence.views import View
from kernel.orders import Event, Metrics, Pack
from kernel.retrievers.retriever import Example, LearnedRetriever
from kernel.specs.spec import Spec
from kernel.training import loop
from kernel.training.loop import Job

CURVE = "warmup/path_loss"
PREFIX = "retriever/"


def views_of(spec: Spec, pack: Pack) -> dict[int, View]:
    """Return the view that each run's retriever is trained under, by the run's row in the pack."""
    arms = [spec.arms[run.arm] for run in pack.runs]
    views = {
        row: View.of(arm, run.seed) for row, (arm, run) in enumerate(zip(arms, pack.runs, strict=True)) if arm.retriever
    }
    return {row: view.as_trained for row, view in views.items() if view.learns}


def weights_in(saved: Mapping[str, Tensor], row: int) -> tuple[dict[str, Tensor], Tensor | None]:
    """Return the weights of a run's retriever and its loss curve, from the pack's checkpoint. It may have neither."""
    start = f"{PREFIX}{row}/"
    weights = {name.removeprefix(start): tensor for name, tensor in saved.items() if name.startswith(start)}
    return weights, weights.pop(CURVE, None)


class RetrieverTraining:
    def __init__(self, job: Job, store: EvidenceStore) -> None:
        self.job, self.store = job, store
        self._curves: dict[View, Tensor] = {}
        self._reads_edges = not all(question.paths for question in job.order.train)

    def work_of(self, view: View) -> View:
        """Return all that training depends on. Where every path is given, a control shares its twin's retriever."""
        return view if self._reads_edges else view._replace(control="")

    def train(self, pack: Pack, saved: Mapping[str, Tensor], save: Callable[[], None]) -> bool:
        """Return whether all are trained, which a stop prevents. `saved` is the pack's checkpoint, if it has one.

        The ledger keeps these curves only once the pack has a checkpoint with every retriever in it. Until then a
        retriever's checkpoint holds its curve, to be reported again.
        """
        views = views_of(self.job.order.spec, pack)
        complete = all(weights_in(saved, row)[0] for row in views)
        for row, view in views.items():
            run = pack.runs[row]
            weights, curve = weights_in(saved, row)
            if curve is not None:
                self._curves[view], self.store.learned[view] = curve, weights
            elif view not in self.store.learned:
                self.job.progress.announce(f"training the search of {run.arm} at seed {run.seed}", pack.id)
                if not self._train(view, run.id, costs.of_retriever_step(self.job.order.spec.arms[run.arm])):
                    return False
                if row != max(views):
                    save()
                continue
            if not complete and len(self._curves[view]):
                self.job.emit(Metrics([run.id], [CURVE], 1, [[self._curves[view].tolist()]]))
        return True

    def _train(self, view: View, run: int, cost: float) -> bool:
        store, questions, losses = self.store, self.job.order.train, list[float]()
        retriever = store.retriever(view)
        assert isinstance(retriever, LearnedRetriever)
        assert store.encoder is not None
        for twin in (each for each in store.learned if self.work_of(each) == self.work_of(view)):
            store.learned[view], self._curves[view] = store.learned[twin], self._curves[twin]
            self.job.emit(Metrics([run], [CURVE], 1, [[self._curves[view].tolist()]]))
            return True
        examples = [
            Example(store.query(each), store.true_nodes(view.sought(each)), each.paths, each.options[each.answer])
            for each in questions
        ]
        stage = retriever.stage(store.encoder, examples, view.seed)

        def emit(event: Event) -> None:
            if isinstance(event, Metrics):
                losses.extend(event.values[0][0])
            self.job.emit(event)

        stage.names = [CURVE]
        loop.train(self.job._replace(emit=emit), stage, [run], ("retriever", cost), save=lambda: None)
        if stage.done == stage.steps:
            store.learned[view], self._curves[view] = stage.module.state_dict(), torch.tensor(losses)
        return stage.done == stage.steps

    def state(self, pack: Pack) -> dict[str, Tensor]:
        """Return what the pack's checkpoint holds of the retrievers that are trained so far."""
        return {
            f"{PREFIX}{row}/{name}": tensor.clone()
            for row, view in views_of(self.job.order.spec, pack).items()
            if view in self.store.learned
            for name, tensor in (self.store.learned[view] | {CURVE: self._curves[view]}).items()
        }

    def is_complete(self, pack: Pack) -> bool:
        return all(view in self.store.learned for view in views_of(self.job.order.spec, pack).values())
