import math

import pytest

from graphstore.storage import snapshots
from jobs.ledger import experiments, question_sets
from kernel.evidence.store import EvidenceStore
from tests import samples, scripted
from tui.content.evidence import EvidenceViewer

pytestmark = pytest.mark.usefixtures("finished")


async def test_results_show_verdicts_a_forest_plot_and_every_seed_beside_chance(opened):
    async with opened() as user:
        await user.press("3")
        await user.sees("H1: core > core-rewired", "●", "H1 supported Structure matters", "better by 0.700")
        await user.press("end")
        await user.sees("chance 0.125", "exact traversal 1.000")
        await user.press("m")
        await user.sees("largest gate", "core 0.500 0.500 0.500")
        await user.pilot.resize_terminal(200, 60)
        await user.sees("Verdicts", "Scores", "core 0.900 0.900 0.900 0.900 0.000", "chance 0.125")


async def test_two_experiments_stand_side_by_side_and_divergence_shows(db, opened):
    async with opened((160, 40)) as user:
        await user.press("3", "c")
        await user.sees("no other registered experiment")
        scripted.register(db, id="longer", train={"steps": 9})
        scripted.finish(db, "longer", {"core": math.nan})
        await user.press("c")
        await user.sees("Compare tiny with", "longer done")
        await user.press("enter")
        await user.sees(
            "train.steps: 4 → 9", "H1 supported", "H1 invalid", "⚠ core: training diverged", "core diverged"
        )
        await user.press("escape")
        await user.sees("Scores", but_not=["H1 invalid"])


async def test_the_browser_finds_disagreements_and_shows_what_each_arm_saw(opened):
    async with opened((140, 40)) as user:
        await user.press("3", "b")
        await user.sees("core against core-rewired · seed 0 · 14 of 20 where they disagree", "▸✓", "its search chose")
        first = user.app.screen.question.text.plain
        await user.press("down")
        await user.until(lambda: user.app.screen.question.text.plain != first)
        for count in ("14 of 20 where only the first", "0 of 20 where only the second", "2 of 20 where both", "20 of"):
            await user.press("f")
            await user.sees(count)
        await user.press("c")
        await user.sees("core's wrong answers · 2 not retrieved", "2 of 20 where the first is wrong: not retrieved")
        await user.press("s", "b", "home", "enter")
        await user.sees("core against base · seed 1", "It saw no graph")
        await user.press("a", "down", "enter")
        await user.sees("core:off against base", but_not=["its search chose"])
        await user.press("escape")
        await user.sees("H1 supported")


async def test_the_browser_waits_for_results_and_scrolls_to_the_last_question(db, opened):
    scripted.register(db, id="many", task={"eval_items": 90, "train_items": 8})
    async with opened() as user:
        await user.press("3", "b")
        await user.sees("not both finished")
        scripted.finish(db, "many")
        await user.press(*"ffff")
        await user.sees("90 of 90 in all")
        table = user.app.screen.table
        await user.press("pagedown", "end")
        await user.sees("\n89 ")
        await user.click("88 ")
        assert table.selected == "88"


@pytest.mark.parametrize(
    ("target", "view"),
    [
        ("core", samples.view("none", 2)),
        ("core-rewired", samples.view("rewired", 2)),
        ("core:edited", samples.view("none", 2, "edited")),
    ],
)
def test_the_evidence_for_one_question_is_what_the_trainer_gets_among_all_of_them(db, target, view):
    arms = {"core": {"mechanism": "subgraph-core"}, "core-rewired": {"like": "core", "control": "rewired"}}
    experiment = scripted.register(db, id="subgraph", arms=arms)
    graph = snapshots.load(db, experiment.snapshot)
    evidence = EvidenceStore(graph).see(view, question_sets.load(db, experiment.question_set, "dev"))[7].evidence
    names = [graph.nodes[node].name for node in evidence.nodes]
    facts = [f"{names[head]} {graph.relations[relation].name} {names[tail]}" for head, relation, tail in evidence.edges]
    assert EvidenceViewer("subgraph").describe(db, target, 2, 7).plain.splitlines()[-len(facts) :] == facts


def test_a_searchs_evidence_is_the_way_along_the_path_that_it_chose(db):
    experiment, graph = experiments.get(db, "tiny"), samples.sample_graph()
    question = question_sets.load(db, experiment.question_set, "test")[0]
    words = EvidenceViewer("tiny").describe(db, "core", 0, 0).plain.splitlines()[1].split()
    assert words[1::2] == [graph.wordings[relation] for relation in question.path]
    assert (words[0], graph.index[f"thing:{words[-1]}"] in question.true_nodes) == (
        graph.nodes[question.entity].name,
        True,
    )


def test_a_text_arms_evidence_is_its_prompt(db):
    scripted.register(db, id="text", arms={"told": {"mechanism": "text", "style": "structured"}})
    shown = EvidenceViewer("text").describe(db, "told", 0, 0).plain
    assert shown.startswith("Its prompt\n(")
    assert "All it saw" not in shown


@pytest.mark.parametrize("seeds", [3, 6, 10])
async def test_at_140_columns_the_score_table_is_in_one_piece(db, opened, seeds):
    scripted.register(db, id="wide", seeds=[*range(seeds)], train={"steps": 9})
    scripted.finish(db, "wide")
    async with opened((140, 50)) as user:
        for page in "13":
            await user.press(page)
            await user.sees(f"seed {seeds - 1} mean SD graph off core alone", f"core{' 0.900' * (seeds + 1)} 0.000 0.2")


async def test_a_hypothesis_with_no_claim_is_stated_beside_its_verdict(db, opened):
    scripted.register(db, id="unclaimed", hypotheses={"H1": {"arm": "core", "versus": "base"}})
    async with opened((100, 40)) as user:
        for page in "13":
            await user.press(page)
            await user.sees("H1 supported, but post hoc core beats base in accuracy by at least 0.05")
