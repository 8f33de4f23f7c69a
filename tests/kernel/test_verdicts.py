"""The statistics, on scores that are simulated so that the truth is known."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kernel import metrics
from kernel.analysis import statistics, verdicts
from kernel.analysis.results import Result
from kernel.analysis.tripwires import Tripwire
from kernel.predictions import Choices, Generations
from kernel.questions import Question
from kernel.specs.spec import METHOD, Arm, Hypothesis, Spec
from tests.simulation import GREATER, NO_MARGIN, interval_of, intervals, share_supported, simulated

CLASSES = ["w", "x", "y", "z"]


def spec_of(*hypotheses, seeds=3):
    arms = {
        "a": Arm(mechanism="core"),
        "b": Arm(mechanism="core", control="rewired"),
        "oracle": Arm(mechanism="oracle", channel="a"),
        "other": Arm(mechanism="pooled"),
    }
    named = {f"H{i}": each for i, each in enumerate(hypotheses, 1)}
    return Spec(id="x", seeds=list(range(seeds)), task={}, arms=arms, hypotheses=named)


def questions_of(answers, per_source=1):
    return [Question("", CLASSES, answer, item // per_source, [], [], []) for item, answer in enumerate(answers)]


def runs_of(right, answers=None, losses=None):
    """From [seeds, questions] of whether each was answered rightly."""
    answers = np.zeros(len(right[0]), int) if answers is None else answers
    each = [
        Choices([[]] * len(row), answers.tolist(), np.where(row, answers, (answers + 1) % 4).tolist(), losses)
        for row in right
    ]
    return [Result(seed, {}, False, lambda scores=scores: scores) for seed, scores in enumerate(each)]


def decide(hypothesis, a, b, *, others=(), fired=(), look=1):
    spec, questions = spec_of(hypothesis, *others, seeds=len(a)), questions_of([0] * len(a[0]))
    return verdicts.decide(spec, "H1", {"a": runs_of(a), "b": runs_of(b)}, questions, fired, look)


def first(share, questions=2000):
    """Three seeds that all get the same share of the questions right."""
    return np.tile(np.arange(questions) < share * questions, (3, 1))


@pytest.mark.parametrize(
    "world",
    [
        {},
        {"seed_sd": 0.015},
        {"seed_sd": 0.04},
        {"entities": 40, "related": 10, "own_sd": 1.0},
        {"entities": 40, "related": 10, "own_sd": 1.0, "seed_sd": 0.04},
    ],
    ids=str,
)
def test_with_no_true_effect_at_most_one_in_twenty_is_supported(world):
    found = intervals(2000, **world)
    assert share_supported(found) <= share_supported(found, NO_MARGIN) <= 0.05


def test_counting_related_questions_as_independent_would_break_that():
    rng = np.random.default_rng(0)
    found = [interval_of(*simulated(rng, entities=40, related=10, own_sd=1.0)) for _ in range(1000)]
    assert share_supported(found) > 0.05


def test_an_effect_ten_points_above_the_margin_is_found_four_times_in_five():
    found = intervals(2000, gain=0.15, seed_sd=0.015)
    assert np.mean([each.difference for each in found]) == pytest.approx(0.15, abs=0.002)
    assert share_supported(found) >= 0.8


def test_a_claim_of_size_that_is_just_false_is_supported_at_most_once_in_twenty():
    found, fifty_points = intervals(2000, gain=0.48), GREATER.model_copy(update={"margin": 0.5})
    assert share_supported(found, fifty_points) <= 0.05
    assert np.mean([verdicts.word_for(fifty_points, each, method=1) == "supported" for each in found]) > 0.1


@pytest.mark.parametrize("counts", [[100] + [1] * 200, [100, 100] + [2] * 50, 200 // np.arange(1, 101)], ids=len)
def test_entities_with_many_questions_do_not_raise_false_support(counts):
    rng, entities = np.random.default_rng(0), np.repeat(np.arange(len(counts)), counts)
    weights, above_zero = {"capped": statistics.capped_weights(entities), "plain": None}, Counter()
    for _ in range(2000):
        a, b = (rng.random((3, len(entities))) < rng.random(len(counts))[entities] for _ in "ab")
        for name, each in weights.items():
            differences = statistics.by_entity(1.0 * a - b, entities, each)
            above_zero[name] += statistics.interval(differences, 0.05, np.log(20) / len(counts)).low > 0
    assert above_zero["capped"] <= 0.055 * 2000 < above_zero["plain"]


def test_a_verdict_says_when_it_gave_an_entity_less_weight():
    questions = [question._replace(entity=max(0, question.entity - 99)) for question in questions_of([0] * 300)]
    results = {"a": runs_of(first(1, 300)), "b": runs_of(first(0.5, 300))}
    assert (
        "less weight for 1 of the 201 topic entities"
        in verdicts.decide(spec_of(GREATER), "H1", results, questions).sentence
    )
    assert "less weight" not in decide(GREATER, first(1), first(0.5)).sentence


def test_the_detectable_effect_is_found_about_four_times_in_five():
    gain = statistics.detectable(3, 400, 0.05, margin=0.05)
    assert 0.75 <= share_supported(intervals(1000, gain=gain, seed_sd=0.007, own_sd=1.2)) <= 0.9
    assert statistics.detectable(8, 400, 0.05, margin=0.05) < gain < statistics.detectable(3, 100, 0.05, margin=0.05)


@pytest.mark.parametrize("overlap", ["as much as can be", "by chance"])
def test_the_original_study_s_figures_are_not_supported(overlap):
    real, randomized = (
        np.array([np.arange(400) < round(400 * accuracy) for accuracy in arm])
        for arm in ([0.335, 0.343, 0.348], [0.318, 0.388, 0.305])
    )
    if overlap == "by chance":
        randomized = np.random.default_rng(0).permuted(randomized, axis=1)
    for margin in (0.05, 0.001):
        found = decide(GREATER.model_copy(update={"margin": margin}), real, randomized)
        assert found.verdict == "inconclusive"
        assert found.low < 0 < found.difference < 0.006


@pytest.mark.parametrize(
    ("test", "ours", "word"),
    [
        ("greater", 0.57, "supported"),
        ("greater", 0.55, "inconclusive"),  # surely above zero, and perhaps above the margin
        ("greater", 0.52, "below-margin"),
        ("greater", 0.5, "refuted"),
        ("not-worse", 0.48, "supported"),
        ("not-worse", 0.45, "inconclusive"),
        ("not-worse", 0.4, "refuted"),
        ("equivalent", 0.5, "supported"),
        ("equivalent", 0.55, "inconclusive"),
        ("equivalent", 0.6, "refuted"),
        ("equivalent", 0.4, "refuted"),
    ],
)
def test_each_test_gives_each_verdict(test, ours, word):
    found = decide(GREATER.model_copy(update={"test": test}), first(ours), first(0.5))
    assert found.verdict == word
    assert f"accuracy {ours:.3f} against 0.500" in found.sentence
    assert ("settle it" in found.sentence) == (word == "inconclusive")
    assert ("The gain is real" in found.sentence) == (test == "greater" and word in ("inconclusive", "below-margin"))


@pytest.mark.parametrize(("gates", "word"), [([0.01, 0.1, 0.0], "supported"), ([0.0, 0.0, 0.11], "refuted")])
def test_a_bound_must_hold_at_every_seed(gates, word):
    spec = spec_of(Hypothesis(arm="a", test="at-most", metric="gate", bound=0.1))
    runs = [Result(seed, {"gate": gate}, False, None) for seed, gate in enumerate(gates)]
    assert verdicts.decide(spec, "H1", {"a": runs}, []).verdict == word


def test_a_lower_loss_is_better():
    results = {"a": runs_of(first(1, 10), losses=[1.0] * 10), "b": runs_of(first(1, 10), losses=[3.0] * 10)}
    found = verdicts.decide(
        spec_of(GREATER.model_copy(update={"metric": "loss"})), "H1", results, questions_of([0] * 10)
    )
    assert (found.verdict, found.difference) == ("supported", 2.0)


def test_agreeing_on_a_handful_of_questions_does_not_show_equivalence():
    found = decide(GREATER.model_copy(update={"test": "equivalent"}), first(0.5, 20), first(0.5, 20))
    assert (found.verdict, found.high) == ("inconclusive", pytest.approx(np.log(20) / 20))


def test_primary_hypotheses_share_the_error_rate_and_a_second_look_halves_it():
    a, b = simulated(np.random.default_rng(0), gain=0.1)
    alone, again = decide(GREATER, a, b), decide(GREATER, a, b, look=2)
    shared = decide(GREATER, a, b, others=[GREATER])
    secondary = decide(GREATER.model_copy(update={"primary": False}), a, b, others=[GREATER, GREATER])
    assert [each.alpha for each in (alone, again, shared, secondary)] == [0.05, 0.025, 0.025, 0.05]
    assert again.low == shared.low < alone.low == secondary.low
    assert again.sentence.startswith("Tested 2 times, and so at an error rate of")


def test_the_advice_is_the_smallest_design_that_would_do():
    found = interval_of(*simulated(np.random.default_rng(3), gain=0.08, seed_sd=0.05))
    seeds, growth = statistics.design_to_reach(found, 0.06, 0.05)
    widths = [found.variation.half_width(count, 400, 0.05) for count in (seeds, seeds - 1)]
    assert growth == 1
    assert widths[0] < 0.06 <= widths[1]
    assert statistics.design_to_reach(found, 0.0001, 0.05) is None


@pytest.mark.parametrize(
    ("change", "ours", "word"),
    [
        ({}, 0.5, "invalid"),
        ({}, 0.7, "supported"),  # something did get through
        ({"test": "equivalent"}, 0.5, "invalid"),
        ({"test": "not-worse"}, 0.5, "invalid"),
        ({"test": "not-worse"}, 0.3, "refuted"),
    ],
)
def test_a_dead_channel_makes_only_null_results_invalid(change, ours, word):
    dead = Tripwire("dead-channel", "a", "oracle", "")
    assert decide(GREATER.model_copy(update=change), first(ours), first(0.5), fired=[dead]).verdict == word


@pytest.mark.parametrize(("ours", "word"), [(0.5, "invalid"), (0.52, "invalid"), (0.7, "supported")])
def test_a_control_that_changes_too_few_answers_makes_a_null_result_invalid(ours, word):
    assert decide(GREATER, first(ours), first(0.5), fired=[Tripwire("weak-control", "a", "b", "")]).verdict == word


@pytest.mark.parametrize(
    ("wire", "caveat"),
    [
        (Tripwire("shortcut", "a", "", "A table does as well."), "undercut by shortcut"),
        (Tripwire("collapsed", "a", "", "It is a constant."), "undercut by collapsed"),
        (Tripwire("shortcut", "a", "pasted", "That is a probe."), None),
        (Tripwire("air", "other", "", "That is another arm."), None),
    ],
)
def test_a_tripwire_on_the_favoured_arm_undercuts_support(wire, caveat):
    found = decide(GREATER, first(0.9), first(0.5), fired=[wire])
    assert (found.verdict, found.caveat, wire.detail in found.sentence) == ("supported", caveat, bool(caveat))
    assert decide(GREATER, first(0.5), first(0.5), fired=[wire]).caveat is None


def test_a_verdict_waits_for_the_oracle_of_its_channel_and_no_other():
    needed = [
        verdicts.arms_needed(spec_of(), Hypothesis(arm=arm, versus=versus))
        for arm, versus in [("b", "other"), ("other", "other:off"), ("a:alone", "b:alone")]
    ]
    assert needed == [{"b", "other", "oracle"}, {"other"}, {"a", "b"}]


@given(st.lists(st.tuples(st.integers(0, 3), st.booleans()), min_size=1, max_size=40))
def test_balanced_accuracy_is_the_mean_recall_of_the_classes_that_occur(items):
    answers, right = map(np.array, zip(*items, strict=True))
    recalls = [right[answers == each].mean() for each in set(answers)]
    [run] = runs_of([right], answers)
    assert metrics.compute(run.predictions(), questions_of(answers), METHOD)["balanced_accuracy"] == pytest.approx(
        np.mean(recalls)
    )


def test_a_class_is_its_option_s_text_wherever_that_stands():
    asked = [Question("", options, 0, 0, [], [], []) for options in (["x", "y"], ["x", "y"], ["y", "x"])]
    scores = Choices([[]] * 3, [0, 0, 0], [0, 0, 1], None)
    assert metrics.compute(scores, asked, METHOD)["balanced_accuracy"] == 0.5
    assert "balanced_accuracy" not in metrics.compute(
        scores, [*asked[:2], asked[2]._replace(options=["y", "z"])], METHOD
    )


def test_a_generated_answer_keeps_its_question_s_class():
    scores = Generations(["w", "w", "nonsense"], [0, 0, 0], [True, True, False])
    assert metrics.compute(scores, questions_of([0, 0, 1]), METHOD)["balanced_accuracy"] == 0.5


def test_balanced_accuracy_holds_its_level_when_rare_classes_decide_it():
    rng, words = np.random.default_rng(0), Counter()
    answers = np.repeat(range(4), [85, 7, 5, 3])
    questions = questions_of(answers)
    spec = spec_of(GREATER.model_copy(update={"metric": "balanced_accuracy"}))
    for _ in range(600):
        results = {arm: runs_of([rng.random(100) < 0.5] * 3, answers) for arm in "ab"}
        words[verdicts.decide(spec, "H1", results, questions).verdict] += 1
    assert words["supported"] <= 0.05 * 600
    only_common, every_class = runs_of([answers == 0] * 3, answers), runs_of([answers >= 0] * 3, answers)
    found = verdicts.decide(spec, "H1", {"a": every_class, "b": only_common}, questions)
    assert (found.verdict, found.difference) == ("supported", 0.75)


@given(st.lists(st.tuples(st.integers(0, 5), st.floats(-1, 1), st.floats(-1, 1)), min_size=1, max_size=30))
def test_grouping_by_entity_keeps_each_seed_s_mean(items):
    entities, *values = zip(*items, strict=True)
    assert statistics.by_entity(np.array(values), entities).mean(1) == pytest.approx(np.mean(values, 1), abs=1e-9)
