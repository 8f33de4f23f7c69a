"""A table of training answers needs no graph, so it is audited, and what it cannot know is scored apart."""

from jobs.ledger import question_sets
from jobs.reports import summaries
from kernel.tasks.shortcuts import TABLE
from tests import scripted
from tests.samples import sample_graph


def test_a_table_that_answers_is_found_and_unseen_answers_get_their_own_accuracy(db, kg, tmp_path):
    """Each wording has one usual answer. Some test questions have the other wording's instead."""
    names = [node.name for node in sample_graph().nodes]
    (usual, other), rows = names[:2], ["question,answer,options,split"]
    for number, name in enumerate(names[2:42]):
        split, is_odd = ["train", "dev", "test", "test"][number // 10], number % 2
        answer = [usual, other][is_odd != (number >= 35)]
        rows.append(f"what {['eats', 'owns'][is_odd]} [{name}],{answer},{usual}|{other},{split}")
    (tmp_path / "q.csv").write_text("\n".join(rows))
    task = {"kind": "file", "path": str(tmp_path / "q.csv"), "eval_items": 20}
    experiment = scripted.register(db, task=task)
    scripted.finish(db, "tiny", {"core": 0.75})  # It gets the first 15 of 20 right.
    unseen = [question.unseen for question in question_sets.load(db, experiment.question_set, "test")]
    summary = summaries.show(db, "tiny")
    assert summary["questions"]["shortcuts"]["test"][TABLE] == 0.75
    assert sum(unseen) == 5
    assert summary["arms"]["core"]["mean"]["unseen_accuracy"] == sum(unseen[:15]) / 5
    assert summary["hypotheses"]["H1"]["headline"] == "supported, but undercut by shortcut"
    assert "on the 5 test questions whose answer training never gave" in kg("exp", "report", "tiny").out
