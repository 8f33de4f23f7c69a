"""A database written by each released version opens whole. N.sql is a dump of format N, and is never edited."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from graphstore.storage import snapshots
from jobs.database import connect
from jobs.ledger import curves


@pytest.mark.parametrize("version", sorted(path.stem for path in Path(__file__).parent.glob("*.sql")))
def test_a_released_database_opens_whole(kg, tmp_path, version):
    with closing(sqlite3.connect(tmp_path / "experiments.sqlite")) as old:
        old.executescript(Path(__file__).with_name(f"{version}.sql").read_text(encoding="utf-8"))
    shown = json.loads(kg("exp", "show", "tiny", "--json").out)
    assert shown["hypotheses"]["H1"]["verdict"] == "inconclusive"
    assert shown["hypotheses"]["H1"]["headline"] == "inconclusive under method 1"
    assert [run["state"] for run in shown["arms"]["core:off"]["runs"]] == ["done"] * 3
    assert json.loads(kg("jobs", "list", "--json").out)[0]["state"] == "done"
    verified = json.loads(kg("exp", "verify", "--json").out)
    assert (verified["problems"], verified["missing_triggers"], verified["verdicts"]) == ([], [], 1)
    assert kg("db", "check").code == 0
    with connect(tmp_path / "experiments.sqlite") as db:
        assert len(snapshots.load(db, shown["snapshot"]).nodes) == 24
        assert len(curves.read(db, shown["arms"]["core"]["runs"][0]["id"], "loss")) == 2


@pytest.fixture
def trained_by_the_first_release(tmp_path):
    """A file task with a core, as 0.1.0 left it, and the reply that 0.1.0 gave to one question."""
    folder = Path(__file__).with_name("1-trained")
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    with closing(sqlite3.connect(tmp_path / "experiments.sqlite")) as old:
        old.executescript((folder / "dump.sql").read_text(encoding="utf-8"))
    return json.loads((folder / "reply.json").read_text(encoding="utf-8"))


def test_weights_of_format_1_give_the_answers_that_they_gave(kg, trained_by_the_first_release):
    before = trained_by_the_first_release
    reply = json.loads(kg("ask", "trained", "core", before["question"], "--seed", 1, "--json").out)
    for key in ("answer", "linked", "path"):
        assert reply[key] == before[key]
    assert reply["nodes"] == [node | {"score": pytest.approx(node["score"], rel=1e-3)} for node in before["nodes"]]
    verified = json.loads(kg("exp", "verify", "--json").out)
    assert (verified["problems"], verified["verdicts"]) == ([], 2)
    assert "H2 INCONCLUSIVE" in kg("exp", "report", "trained").out
