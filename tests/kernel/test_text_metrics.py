"""Hits@1, Hit and answer-set F1 of free answers."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kernel import metrics
from kernel.metrics import text
from kernel.predictions import Generations
from kernel.questions import Question

NAMES = ["Fenwick", "Upper Lode", "Lode Hill", "Salt, Pepper", "Tom and Pim", "g++", "1,000", "Zoë"]


def scores(said, accepted, method=2):
    hit, counted = text.judge(said, text.listed(said, accepted), accepted)
    question = Question("", accepted, 0, 0, [], [], [], free=True)
    found = metrics.compute(Generations([said], [0.0], [hit], sets=[counted]), [question], method)
    return found["accuracy"], found["hit"], found["f1"]


@pytest.mark.parametrize(
    ("said", "accepted", "expected"),
    [
        (" upper_lode.", ["Upper Lode"], (1, 1, 1)),
        ("a", list("abcdefghij"), (1, 1, 2 / 11)),
        ("Marlow, Fenwick, and Dunby", ["Fenwick", "Dunby"], (0, 1, 0.8)),
        ("Fenwick, fenwick; FENWICK", ["Fenwick", "Dunby"], (1, 1, 2 / 3)),
        ("Salt, Pepper and Tom and Pim", ["Tom and Pim", "Salt, Pepper"], (1, 1, 1)),
        ('"Fenwick"', ["Fenwick"], (1, 1, 1)),
        ("**Fenwick**, `Dunby`.", ["Fenwick", "Dunby"], (1, 1, 1)),
        ("Mary\u2019s Mill", ["Mary's Mill"], (1, 1, 1)),
        ("She lives in Fenwick.", ["Fenwick"], (0, 1, 0)),
        ("A small town (Fenwick) does", ["Fenwick"], (0, 1, 0)),
        ("Fenwick's mill", ["Fenwick"], (0, 1, 0)),
        ("Fenwickshire", ["Fenwick"], (0, 0, 0)),
        ("Lode", ["Upper Lode"], (0, 0, 0)),
        ("g++", ["g"], (0, 0, 0)),
        ("A*", ["A"], (0, 0, 0)),
        ("1,000", ["1"], (0, 0, 0)),
        ("1999,2001", ["1999", "2001"], (1, 1, 1)),
        ("I don't know", ["T", "don"], (0, 0, 0)),
        ("", ["Fenwick"], (0, 0, 0)),
    ],
)
def test_hits_at_1_hit_and_f1_are_as_the_literature_defines_them(said, accepted, expected):
    assert scores(said, accepted) == pytest.approx(expected)


@given(
    st.lists(st.sampled_from(NAMES), min_size=1, unique=True),
    st.lists(st.sampled_from(["Marlow", "Dun by", "7"]), unique=True),
    st.randoms(use_true_random=False),
)
def test_f1_is_the_harmonic_mean_of_precision_and_recall_and_only_hits_at_1_minds_the_order(accepted, wrong, rng):
    right = rng.sample(accepted, rng.randint(1, len(accepted)))
    rng.shuffle(said := right + wrong)
    precision, recall = len(right) / len(said), len(right) / len(accepted)
    expected = int(said[0] in accepted), 1, 2 * precision * recall / (precision + recall)
    assert scores(", ".join(said), accepted) == pytest.approx(expected)


def test_f1_stays_over_words_for_the_method_that_defined_it_so():
    assert scores("Lode", ["Upper Lode", "Dunby"], method=1)[2] == pytest.approx(2 / 3)
