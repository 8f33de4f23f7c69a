"""A language model as the reader: for each candidate, is "yes" likelier than "no"?"""

import numpy as np

from graphstore.graph import Floats
from kernel.analysis.measures import micro_f1
from kernel.engine.frozen.cache import Cache
from kernel.engine.frozen.trees import Item
from kernel.engine.pack import Material, PackedRuns, needs_of
from kernel.engine.reading import Reader
from kernel.engine.scoring.exam import UNTOUCHED
from kernel.engine.scoring.passes import Candidate
from kernel.runners.toy import reading
from kernel.runners.toy.graphs import NODES, Bools
from kernel.runners.toy.reading import Prompt

NAMES = "ABCDEFGHIJKL"
VERBS = ("likes", "knows")
# A base model needs to be shown the form. The names are not those of any graph.
EXAMPLE = "P likes Q. Q knows R. P knows S.\nP likes someone who knows R: yes\nP knows someone who likes R: no\n\n"


def worded(prompt: Prompt) -> str:
    facts = " ".join(f"{NAMES[head]} {VERBS[relation]} {NAMES[tail]}." for head, relation, tail in prompt.triples)
    first, second = (VERBS[relation] for relation in prompt.query)
    return f"{EXAMPLE}{facts}\n{NAMES[prompt.source]} {first} someone who {second}"


def leanings(reader: Reader, prompts: list[Prompt]) -> Floats:
    """log P(yes) − log P(no), [graphs, nodes], and -inf for a node that is no candidate."""
    # As options of one prompt, so that its evidence is read once. What the two endings share cancels.
    endings = [[f"{NAMES[node]}: {word}" for node in p.candidates for word in ("yes", "no")] for p in prompts]
    items: list[Item] = reader.items([worded(prompt) for prompt in prompts], endings)
    cache = Cache(reader.backbone, items, needs_of([UNTOUCHED], reader.backbone.depth))
    cache.fill()
    likelihoods = Candidate(PackedRuns(reader.backbone, UNTOUCHED, [0])).likelihoods(Material(cache))[0].sum(-1).numpy()
    result = np.full((len(prompts), NODES), -np.inf)
    np.put_along_axis(result, np.array([p.candidates for p in prompts]), likelihoods[:, ::2] - likelihoods[:, 1::2], 1)
    return result


def threshold(dev: Floats, labels: Bools) -> float:
    """The leaning that is best on dev. Without it, a small model's liking for one word would decide everything."""
    return float(max(np.unique(dev[np.isfinite(dev)]), key=lambda t: micro_f1(reading.counts(dev >= t, labels))))
