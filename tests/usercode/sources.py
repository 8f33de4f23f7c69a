"""Code that a user might write."""

# Its curve "log/value" shows which helper ran, and it leaves a mark whenever it is imported.
MECHANISM = """
import torch
from torch import nn

import helpers

open("imported", "a").close()

class M(nn.Module):
    def __init__(self, setting):
        super().__init__()
        self.width, self.vector = 4, nn.Parameter(torch.ones(4))

    def forward(self, context):
        ones = torch.ones(len(context.nodes), 1)
        return {"vector": ones * self.vector, "log/value": ones * helpers.VALUE}
"""

# It follows the relations that a generated question names, forwards or backwards.
WALKER = """
import re

def build(graph):
    forwards = {inverse: name for name, inverse in graph.graph["inverses"].items()}

    def answer(question):
        nodes = {re.search('"(.*)"', question)[1]} & set(graph)
        for word in re.findall(r"eats|owns|hits|feeds|serves|dodges", question):
            if word in forwards:
                nodes = {h for h, _, name in graph.in_edges(nodes, data="relation") if name == forwards[word]}
            else:
                nodes = {t for _, t, name in graph.out_edges(nodes, data="relation") if name == word}
        return nodes

    return answer
"""


def with_mechanism(name="mine.py:M", **overrides):
    return {"arms": {"x": {"mechanism": name, "steps": 1}}, "seeds": [0]} | overrides


def values_logged(db, experiment):
    query = "SELECT DISTINCT value FROM metrics JOIN runs ON run = coalesce(reused_from, id) WHERE name = 'log/value'"
    return db.column(f"{query} AND experiment = ?", [experiment])
