"""The words for each of a graph's relations: its own, and any that a sentence embedder finds near them."""

from collections import Counter
from typing import TYPE_CHECKING

import numpy as np

from graphstore.files.names import spoken
from graphstore.graph import Graph
from graphstore.paths.adjacency import by_relation
from kernel.specs.spec import Features
from kernel.tasks.mixed import predicates, words
from kernel.tasks.mixed.grammar import Vocabulary
from kernel.tasks.mixed.predicates import Predicate

if TYPE_CHECKING:
    from torch import Tensor

ANY_THING = ("thing", "item")
VAGUE_KINDS = ("node", "value", "term", "entity", "")
SAMPLE = 60  # edges of a relation
NEAR, CLEARLY_NEARER, MOST_NEAR = 0.5, 0.05, 12
OWN_SHARE = 0.4  # of the draws that take one of a relation's own wordings
DOMAIN_NOUNS = 12
CLEARLY_NAMED = 1.2  # how much more like one example a set of names must be than like the next
ASKED_WITH = {"who": "person", "when": "date", "where": "place", "why": "reason"}
NAMED_LIKE = {"who": "John Smith", "when": "1987", "where": "London", "": "thing"}


def own(graph: Graph) -> list[Vocabulary]:
    found = []
    for relation, edges in zip(graph.relations, _samples(graph), strict=True):
        read = predicates.of_relation(relation.name, relation.inverse)
        things, asked = [], []
        for is_tail, ends in enumerate((edges[:, 0], edges[:, 2])):
            kinds = Counter(graph.nodes[node].kind for node in ends.tolist()).most_common(1)
            named = [spoken(kind).lower() for kind, count in kinds if kind not in VAGUE_KINDS and 2 * count > len(ends)]
            roles = [each.text for each in read if each.kind == "noun" and each.swapped != is_tail]
            things.append([*named, *named, *ANY_THING])
            asked.append(["what", "what", *["who"] * any(words.deed_of(each.split()[-1]) for each in roles)])
        found.append(Vocabulary(read, (things[0], things[1]), (asked[0], asked[1])))
    return found


def _samples(graph: Graph) -> list[np.ndarray]:
    each = by_relation(np.arange(len(graph.triples)), graph.triples[:, 1], len(graph.relations))
    return [graph.triples[rows[:: max(1, len(rows) // SAMPLE)][:SAMPLE]] for rows in each]


def widened(graph: Graph, vocabularies: list[Vocabulary], features: Features) -> list[Vocabulary]:
    """Add the words that people might use. A word goes to the one relation that it is clearly nearest to."""
    import torch

    from kernel import embedding

    def embed(texts: list[str]) -> Tensor:
        return embedding.embed(features, texts, torch.device("cpu"))

    known, vectors = embedding.words_of(features, lambda word: any(words.lemma(word, p) for p in ("NOUN", "VERB")))
    if not known:
        return vocabularies
    said = [[_said(predicate) for predicate in each.predicates] for each in vocabularies]
    each_way = (vectors @ embed([text for texts in said for text in texts]).T).split(list(map(len, said)), 1)
    likeness = torch.stack([part.amax(1) for part in each_way], 1)  # [words, relations]
    best = torch.nn.functional.pad(likeness, (0, 1)).topk(2, 1)
    is_clear = (best.values[:, 0] >= NEAR) & (best.values[:, 0] - best.values[:, 1] >= CLEARLY_NEARER)
    domain = [known[i] for i in likeness.mean(1).masked_fill(is_clear, 0).topk(4 * DOMAIN_NOUNS).indices.tolist()]
    nouns = list(dict.fromkeys(filter(None, (words.lemma(word, "NOUN") for word in domain))))[:DOMAIN_NOUNS]
    wider = []
    for index, (vocabulary, edges) in enumerate(zip(vocabularies, _samples(graph), strict=True)):
        mine = likeness[:, index] * (is_clear & (best.indices[:, 0] == index))
        near = [i for i in mine.topk(3 * MOST_NEAR).indices.tolist() if mine[i] > 0]
        nearest = [vocabulary.predicates[int(each_way[index][i].argmax())] for i in near]
        others = [each for i, like in zip(near, nearest, strict=True) for each in _like(known[i], like)]
        others = [each for each in dict.fromkeys(others) if each not in vocabulary.predicates][:MOST_NEAR]
        repeats = max(1, round(OWN_SHARE / (1 - OWN_SHARE) * len(others) / len(vocabulary.predicates)))
        things, asked = [], []
        for is_tail, ends in enumerate((edges[:, 0], edges[:, 2])):
            names = embed([graph.nodes[node].name for node in ends.tolist()] or [""]).mean(0)
            alike = (embed(list(NAMED_LIKE.values())) @ names).topk(2)
            word = list(NAMED_LIKE)[int(alike.indices[0])] if alike.values[0] > CLEARLY_NAMED * alike.values[1] else ""
            roles = [each.text for each in vocabulary.predicates if each.kind == "noun" and each.swapped != is_tail]
            by_role = embed(list(ASKED_WITH.values())) @ embed(roles or [""]).T
            whs = {word, *(wh for wh, row in zip(ASKED_WITH, by_role, strict=True) if row.max() > NEAR)} - {""}
            things.append([*vocabulary.things[is_tail], *([ASKED_WITH[wh] for wh in sorted(whs)] * 3 or nouns), *roles])
            asked.append([*vocabulary.question_words[is_tail][1:], *sorted(whs), *sorted(whs)])
        every = [*vocabulary.predicates] * repeats + others
        wider.append(Vocabulary(every, (things[0], things[1]), (asked[0], asked[1])))
    return wider


def _said(predicate: Predicate) -> str:
    first, *rest = predicate.text.split()
    return " ".join([words.form(first, "VBD") if predicate.kind == "verb" else first, *rest])


def _like(word: str, model: Predicate) -> list[Predicate]:
    """Use a word as the wording that it is near is used."""
    noun, verb = words.lemma(word, "NOUN"), words.lemma(word, "VERB")
    if verb and (not noun or words.has_form(word, "VBG")):
        if model.kind == "noun":  # "release year" gives "is released in", and "actor" gives "acts in"
            is_doer = words.deed_of(model.text.split()[-1])
            state = Predicate("state", f"{words.form(verb, 'VBN')} in", model.swapped)
            return [Predicate("verb", f"{verb} in", not model.swapped) if is_doer else state]
        first = verb if model.kind == "verb" else words.form(verb, "VBN")
        return [
            model._replace(
                text=" ".join([first, *(each for each in model.text.split()[1:] if each in words.PREPOSITIONS)])
            )
        ]
    return [Predicate("noun", noun, model.swapped if model.kind == "noun" else not model.swapped)] if noun else []
