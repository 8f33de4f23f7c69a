"""Here a language model is the reader. It says for each candidate whether "yes" is likelier than "no"."""

import numpy as np

from graphstore.graph import Floats
from kernel import questions
from kernel.engine.encoding import LanguageModel
from kernel.engine.frozen.cache import Cache
from kernel.engine.frozen.trees import Item
from kernel.engine.pack import Inputs, PackedRuns, needs_of
from kernel.engine.scoring.evaluator import UNTOUCHED
from kernel.engine.scoring.passes import RunModel
from kernel.metrics.node_sets import micro_f1
from kernel.systems.toy import symbolic_reader
from kernel.systems.toy.graphs import NODES, Bools
from kernel.systems.toy.symbolic_reader import Prompt

NAMES = "ABCDEFGHIJKL"
VERBS = ("likes", "knows")
# A base model needs to be shown the form. The names are not those of any graph.
EXAMPLE = "P likes Q. Q knows R. P knows S.\nP likes someone who knows R: yes\nP knows someone who likes R: no\n\n"


def worded(prompt: Prompt) -> str:
    facts = " ".join(f"{NAMES[head]} {VERBS[relation]} {NAMES[tail]}." for head, relation, tail in prompt.triples)
    first, second = (VERBS[relation] for relation in prompt.query)
    return f"{EXAMPLE}{facts}\n{NAMES[prompt.source]} {first} someone who {second}"


def leanings(reader: LanguageModel, prompts: list[Prompt]) -> Floats:
    """Return log P(yes) − log P(no) as [graphs, nodes], with -inf for a node that is no candidate."""
    # As options of one prompt, so that its evidence is read once. What the two endings share cancels.
    endings = [[f"{NAMES[node]}: {word}" for node in p.candidates for word in ("yes", "no")] for p in prompts]
    items: list[Item] = reader.items([questions.Prompt(worded(prompt)) for prompt in prompts], endings)
    cache = Cache(reader.backbone, items, needs_of([UNTOUCHED], reader.backbone.depth))
    cache.fill()
    likelihoods = RunModel(PackedRuns(reader.backbone, UNTOUCHED, [0])).likelihoods(Inputs(cache))[0].sum(-1).numpy()
    result = np.full((len(prompts), NODES), -np.inf)
    np.put_along_axis(result, np.array([p.candidates for p in prompts]), likelihoods[:, ::2] - likelihoods[:, 1::2], 1)
    return result


def threshold(dev: Floats, labels: Bools) -> float:
    """Return the threshold that is best on dev.

    Without it, a small model's liking for one word would decide everything.
    """
    return float(
        max(np.unique(dev[np.isfinite(dev)]), key=lambda t: micro_f1(symbolic_reader.counts(dev >= t, labels).tolist()))
    )
