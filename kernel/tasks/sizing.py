"""Cutting a task down to the questions that a graph can give."""

from graphstore.graph import Graph
from kernel.specs.specfiles import Written
from kernel.tasks import task_of
from kernel.tasks.generated import Generated
from kernel.tasks.task import TooFewQuestions

FEWEST_QUESTIONS = 60
HELD_OUT_SHARE = 0.15  # at most, for each of dev and test


def fit_to_graph(table: Written, graph: Graph) -> Written:
    """A spec's [task], unchanged if the graph is large enough for it."""
    while True:
        task = task_of(table)
        if not isinstance(task, Generated):
            return table
        try:
            task.generate(graph)
        except TooFewQuestions as error:
            # Splits share no source, so not every question can be used.
            total = int(0.9 * min(error.available, task.train_items + 2 * task.eval_items))
            if total < FEWEST_QUESTIONS:
                raise
            held_out = min(task.eval_items, int(HELD_OUT_SHARE * total))
            table = table | {"eval_items": held_out, "train_items": total - 2 * held_out}
        else:
            return table
