from collections import defaultdict

from kernel import metrics, orders, systems


class Outcome:
    """What a work order emitted, having been through the same JSON as on its way to the worker."""

    def __init__(self, order, stopping=lambda outcome: False):
        self.curves = defaultdict(lambda: defaultdict(list))
        self.order, self.finished, self.checkpoints = order, {}, []
        systems.run(orders.WorkOrder.from_json(order.to_json()), self.take, lambda: stopping(self))

    def figures(self, run):
        """As the ledger would store them."""
        finished, order = self.finished[run], self.order
        return metrics.compute(finished.predictions[""], order.held_out, order.spec.method) | finished.metrics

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
