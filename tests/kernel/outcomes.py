from collections import defaultdict

from kernel import orders, runners
from kernel.analysis import measures
from kernel.tasks import task_of


class Outcome:
    """What a work order emitted, having been through the same JSON as on its way to the worker."""

    def __init__(self, order, stopping=lambda outcome: False):
        self.curves = defaultdict(lambda: defaultdict(list))
        self.order, self.finished, self.checkpoints = order, {}, []
        runners.run(orders.WorkOrder.from_json(order.to_json()), self.take, lambda: stopping(self))

    def figures(self, run):
        """As the ledger would store them."""
        finished, order = self.finished[run], self.order
        return measures.figures(finished.scores[""], order.held_out, task_of(order.spec.task)) | finished.metrics

    def take(self, event):
        match orders.decode(orders.encode(event)):
            case orders.Metrics(runs, names, _, values):
                for run, of_run in zip(runs, values, strict=True):
                    for name, series in zip(names, of_run, strict=True):
                        self.curves[run][name] += series
            case orders.Finished(run) as finished:
                self.finished[run] = finished
            case orders.Checkpointed() as checkpoint:
                self.checkpoints.append(checkpoint)
