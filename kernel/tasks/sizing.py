"""Cutting a task down to the questions that a graph can give."""

from graphstore.graph import Graph
from kernel.specs.specfiles import Written
from kernel.tasks import task_of
from kernel.tasks.generated.task import FromGraph
from kernel.tasks.task import TooFewQuestions

FEWEST_TRAINING, FEWEST_HELD_OUT = 10, 4


def fit_to_graph(table: Written, graph: Graph) -> Written:
    """Return a spec's [task], which is unchanged if the graph is large enough for it."""
    try:
        task = task_of(table)
        task.enough(graph) if isinstance(task, FromGraph) else task.generate(graph)  # which also measures the questions
    except TooFewQuestions as error:
        if error.advice or error.train < FEWEST_TRAINING or error.held_out < FEWEST_HELD_OUT:
            raise TooFewQuestions(
                error.finding, error.advice or "Use a larger graph.", error.train, error.held_out
            ) from None
        return table | {"train_items": error.train, "eval_items": error.held_out}
    return table
