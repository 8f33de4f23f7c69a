"""From what an outside system said to the answers that it stands for, and whether those are right.

Such a system cannot be held to the graph's names or made to score options. It may reply with a list, a bare name or a
sentence, and a reply that names no option is wrong.
"""

import re
from collections.abc import Sequence

from graphstore.linking import Linker, Words, words_of
from kernel.evidence.store import EvidenceStore
from kernel.metrics import text
from kernel.predictions import Generations
from kernel.questions import Question

LONGEST_STORED = 2000  # characters of a reply, in the scores
_MARKS = str.maketrans(dict.fromkeys('"“”[]*`', " "))  # The linker would read only what stands inside these.


def as_text(said: str | list[str]) -> str:
    return (said if isinstance(said, str) else ", ".join(said)).strip()


def judged(
    store: EvidenceStore, replies: Sequence[str | list[str]], questions: Sequence[Question], *, names: bool
) -> Generations:
    """With `names`, the task's answers are nodes, so a sentence stands for the nodes that it names."""
    outcomes = []
    for said, question in zip(replies, questions, strict=True):
        accepted = question.options
        if not question.free:  # It may not have been shown the options, so any true answer will do.
            accepted = [accepted[question.answer], *(store.graph.nodes[n].name for n in store.true_nodes(question))]
        answers = answers_in(said, question, store.linker, [*accepted, *question.options], names=names)
        outcomes.append(text.judge(as_text(said), answers, accepted))
    hits, sets = zip(*outcomes, strict=True)
    texts = [as_text(said)[:LONGEST_STORED] for said in replies]
    return Generations(texts, [0.0] * len(texts), list(hits), sets=list(sets))


def answers_in(
    said: str | list[str], question: Question, linker: Linker, expected: Sequence[str], *, names: bool
) -> list[str]:
    """Return a reply's answers, the best first. `expected` has the texts that need no looking up to be answers."""
    known = set(map(text.normalised, expected))

    def recognised(piece: str) -> str | None:
        if text.normalised(piece) in known:
            return piece
        return next((linker.nodes[node].name for node in linker.named(piece)), None)  # by its key or an alias too

    pieces = said
    if isinstance(pieces, str):
        whole = pieces.strip()
        pieces = [whole] if recognised(whole) else text.listed(re.sub(r"\s*\n\s*", "; ", whole), expected)
    answers = [recognised(piece) or piece for piece in pieces]
    is_prose = isinstance(said, str) and bool(pieces) and not recognised(pieces[0])
    if not question.free:
        return _options_in(as_text(said), question) if is_prose else [a for a in answers if text.normalised(a) in known]
    return (is_prose and names and _names_in(as_text(said), question, linker)) or answers


def _place(words: Words, within: Words) -> int | None:
    return next((i for i in range(len(within)) if words and within[i : i + len(words)] == words), None)


def _options_in(said: str, question: Question) -> list[str]:
    """Return the first option that a sentence names. One that the question itself names comes last."""
    words, asked = words_of(said), words_of(question.text)
    named = [
        (_place(own, asked) is not None, place, -len(own), option)
        for option in question.options
        if (place := _place(own := words_of(option), words)) is not None
    ]
    return [min(named)[-1]] if named else []


def _names_in(said: str, question: Question, linker: Linker) -> list[str]:
    """Return the nodes that a sentence names, in order. Ordinary words and the question's own count only if alone."""
    said, asked = said.translate(_MARKS), words_of(question.text)
    ranked = sorted(
        ((_place(words_of(said[start:end]), asked) is not None, said[start:end].islower()), start, nodes[0])
        for start, end, nodes in linker.mentions(said)
    )
    return [linker.nodes[node].name for rank, _, node in ranked if rank == ranked[0][0]]
