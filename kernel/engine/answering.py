"""Deciding how an experiment's free answers are decoded."""

from collections.abc import Sequence
from functools import cache

from graphstore.graph import Graph
from kernel.engine.scoring.evaluator import Answering
from kernel.engine.scoring.names import NameTree
from kernel.questions import Question
from kernel.tasks.task import Task
from kernel.tokenizer import Tokenizer


def other_names(task: Task, train: Sequence[Question]) -> list[str] | None:
    """Return the training answers that are not nodes, such as "yes", or None if answers are not held to names."""
    if not task.holds_to_names(train):
        return None
    return list(dict.fromkeys(question.options[question.answer] for question in train if not question.true_nodes))


def answering_for(task: Task, graph: Graph, train: Sequence[Question], tokenizer: Tokenizer) -> Answering:
    if (others := other_names(task, train)) is None:
        return Answering()
    return Answering(cache(lambda: NameTree(tokenizer, [*(node.name for node in graph.nodes), *others])))
