import json

import pytest

from jobs.queueing import inline, worker
from kg import InputError, Workbench
from tests import scripted
from tests.samples import sample_spec


@pytest.fixture
def bench(db, monkeypatch):
    """Its worker is this process."""

    def work(db):
        for experiment in db.column("SELECT experiment FROM jobs WHERE state = 'queued'"):
            inline.run(db, experiment)

    monkeypatch.setattr(worker, "start", work)
    with Workbench() as bench:
        yield bench


def test_a_study_goes_from_pilots_to_a_verified_verdict(bench, kg):
    assert bench.check(sample_spec())["runs"] == 9
    assert [bench.wait(job.id).state for job in bench.pilot(sample_spec(), {"train.steps": [1, 2]}, [0])] == [
        "done"
    ] * 2
    best = bench.pilots("tiny")[0]
    assert bench.wait(bench.submit(bench.promote("tiny")).id).state == "done"
    summary = bench.show("tiny")
    assert summary == json.loads(kg("exp", "show", "tiny", "--json").out)
    assert summary["hypotheses"]["H1"]["verdict"]
    assert len(bench.curves(summary["arms"]["core"]["runs"][0]["id"])["loss"]) == best["varied"]["train.steps"]
    assert bench.verify()["ok"]


def test_a_spec_is_a_file_an_id_or_a_dict(bench, spec_file):
    assert [bench.register(spec) for spec in (sample_spec(), spec_file(), "tiny")] == ["tiny"] * 3
    scripted.finish(bench.db, "tiny")
    assert bench.diff("tiny", bench.extend("tiny", [3]))["changes"][-1]["b"] == [0, 1, 2, 3]
    assert [row["id"] for row in bench.experiments()][:2] == ["tiny", "tiny.4-seeds"]
    assert [row["reused_from"] for row in bench.rows("tiny.4-seeds", "runs")][:4] == ["tiny", "tiny", "tiny", None]
    assert bench.report("tiny").startswith("# tiny\n")


def test_mistakes_raise_the_one_error(bench, tmp_path):
    with pytest.raises(InputError, match="no experiment 'nothing'"):
        bench.rows("nothing")
    with pytest.raises(InputError, match="no database"):
        Workbench(tmp_path / "absent.sqlite")
