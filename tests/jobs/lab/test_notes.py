import json

import pytest

from jobs.ledger import chain
from kg import Workbench
from tests import scripted


@pytest.fixture(autouse=True)
def null_result(db):
    scripted.finish(db, scripted.register(db).id, {})


def listed(kg, *options):
    return [row["id"] for row in json.loads(kg("exp", "list", "--json", *options).out) if row["state"] != "built-in"]


def test_notes_and_tags_are_dated_shown_as_text_and_outside_the_frozen_record(db, kg):
    head = chain.head(db)
    kg("exp", "note", "tiny", "<b>Seed 1</b>\n\x1b[31m was odd")
    assert kg("exp", "tag", "tiny", "paper", "v2", "paper").out == "paper\nv2\n"
    [note] = Workbench().show("tiny")["notes"]
    for view in (["list"], ["show", "tiny"], ["report", "tiny"], ["report", "tiny", "--format", "html"]):
        out = kg("exp", *view).out
        assert all(part in out for part in ("Seed 1", "was odd", "paper, v2", note["written_at"][:10]))
        assert "\x1b" not in out
    assert "&lt;b&gt;Seed 1" in out
    assert (chain.head(db), kg("exp", "verify").code) == (head, 0)
    assert Workbench().note("tiny", "It was a typo") == 2
    assert [note["number"] for note in json.loads(kg("exp", "note", "tiny", "--delete", 1, "--json").out)] == [2]


def test_a_list_has_only_those_with_every_tag_that_is_asked_for(db, kg):
    scripted.register(db, id="other")
    bench = Workbench()
    bench.tag("tiny", "paper", "v2"), bench.tag("other", "paper")
    assert [
        listed(kg, *words) for words in (["--tag", "paper"], ["--tag", "paper", "--tag", "v2"], ["--tag", "v"])
    ] == [
        ["tiny", "other"],
        ["tiny"],
        [],
    ]
    assert bench.untag("tiny", "paper") == ["v2"]
    assert [row["id"] for row in bench.experiments("paper")] == ["other"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["note", "tiny", " "], "1 to 10,000 characters"),
        (["note", "tiny", "x" * 10_001], "1 to 10,000 characters"),
        (["note", "tny", "text"], "Did you mean 'tiny'?"),
        (["note", "tiny", "--delete", 10**30], "has no note"),
        (["tag", "tiny", "fine", "a,b"], "cannot be a tag"),
        (["tag", "tiny", "fine", "--remove", "absent"], "has no tag"),
        (["archive", "tiny", "absent"], "no experiment 'absent'"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(db, kg, contents, arguments, cause):
    before = contents(db)
    code, _, err = kg("exp", *arguments)
    assert (code, cause in err, contents(db) == before) == (2, True, True)


def test_an_archived_null_result_is_hidden_from_lists_and_still_counts(db, kg):
    assert kg("exp", "archive", "tiny").code == 0
    assert (listed(kg), listed(kg, "--all"), Workbench().experiments()[0]["state"]) == ([], ["tiny"], "built-in")
    assert "1 archived experiment is hidden." in kg("exp", "list").out
    assert "1 archived experiment is hidden." in kg("exp", "list", "--json").err
    assert "done (archived)" in kg("exp", "list", "--all").out
    assert "It was archived on" in kg("exp", "report", "tiny").out
    assert scripted.register(db, id="again").precedents["post_hoc"] == {"H1": ["tiny"]}
    assert scripted.register(db, id="next", supersedes="tiny").look == 2
    assert json.loads(kg("exp", "verify", "--json").out).items() >= {"ok": True, "experiments": 3}.items()
    kg("exp", "unarchive", "tiny")
    assert listed(kg) == ["tiny", "again", "next"]
