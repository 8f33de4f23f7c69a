"""Deciding how an experiment's free answers are decoded."""

from collections.abc import Sequence
from functools import cache

from graphstore.graph import Graph
from kernel.engine.scoring.evaluator import Answering
from kernel.engine.scoring.names import NameTree
from kernel.questions import Question
from kernel.tasks.task import Task
from kernel.tokenizer import Tokenizer


def answering_for(task: Task, graph: Graph, train: Sequence[Question], tokenizer: Tokenizer) -> Answering:
    """The names are the graph's, and any training answers that are not nodes, such as "yes"."""
    if not task.holds_to_names(train):
        return Answering()
    others = [question.options[question.answer] for question in train if not question.true_nodes]
    return Answering(cache(lambda: NameTree(tokenizer, [*(node.name for node in graph.nodes), *others])))
