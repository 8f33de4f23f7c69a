"""Runners carry out work orders. They share the events and the ledger, and each loads only what it needs."""

from collections.abc import Callable
from importlib import import_module

from kernel.orders import Emit, WorkOrder
from kernel.tasks import task_of

RUNNERS = {
    "language-model": "kernel.engine.sweep",
    "link-prediction": "kernel.runners.link_prediction",
    "toy": "kernel.runners.toy.runner",
}


def run(order: WorkOrder, emit: Emit, stopping: Callable[[], bool] = lambda: False) -> None:
    import_module(RUNNERS[task_of(order.spec.task).runner]).run(order, emit, stopping)
