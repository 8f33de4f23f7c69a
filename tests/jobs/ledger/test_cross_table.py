import csv
import io
import json
import math
from pathlib import Path

import pytest

from graphstore.storage import snapshots
from jobs.planning import pilots
from kg import InputError, Workbench
from tests import scripted
from tests.samples import sample_graph, sample_spec

ODD = "=$a_b$ 100%"


def finished(db, name, score, size=8, **overrides):
    scripted.register(db, id=name, task={"train_items": size, "eval_items": 20}, **overrides)
    scripted.finish(db, name, {"core": score})


@pytest.fixture
def study(db):
    """Two graphs, at two training sizes each."""
    snapshots.save(db, ODD, sample_graph(seed=1))
    finished(db, "large", 0.9, 16)
    finished(db, "small", 0.7)
    finished(db, "odd-large", 0.8, 16, graph=ODD)
    finished(db, "odd-small", 0.6, graph=ODD)


def lines(ran):
    return [" ".join(line.split()) for line in ran.out.splitlines()]


@pytest.mark.usefixtures("study")
def test_the_columns_are_what_differs_and_no_two_experiments_share_a_cell(kg):
    assert lines(kg("exp", "table", "large", "small", "--arm", "core", "--arm", "core:off"))[:4] == [
        "Accuracy on test questions by training size, mean ± SD over 3 seeds:",
        "arm 8 questions 16 questions",
        "core 0.700 ± 0.000 0.900 ± 0.000",
        "core:off 0.200 ± 0.000 0.200 ± 0.000",
    ]
    confounded = lines(kg("exp", "table", "large", "odd-small"))
    assert f"arm sample {ODD}" in confounded
    assert "The experiments also differ in training size." in confounded
    assert "They are not all scored on the same questions." in confounded
    everything = lines(kg("exp", "table", "large", "small", "odd-large", "odd-small", "--by", "training-size"))
    assert {"core (sample) 0.700 ± 0.000 0.900 ± 0.000", f"core ({ODD}) 0.600 ± 0.000 0.800 ± 0.000"} < set(everything)
    assert not any("differ" in line for line in everything)


@pytest.mark.usefixtures("study")
def test_every_format_holds_the_same_scores_and_names_stay_text(kg):
    with Workbench() as bench:
        found = bench.table(["large", "odd-large"], out="table.tex")
    assert found == json.loads(kg("exp", "table", "large", "odd-large", "--json").out)
    assert (found["by"], found["rows"]) == ("graph", ["base", "core", "core-rewired"])
    latex = Path("table.tex").read_text()
    assert r"arm & sample & =\$a\_b\$ 100\% \\" in latex
    assert r"core & 0.900 $\pm$ 0.000 & 0.800 $\pm$ 0.000 \\" in latex
    rows = list(csv.DictReader(io.StringIO(kg("exp", "table", "large", "odd-large", "--format", "csv").out)))
    assert [float(row["mean"]) for row in rows] == [cell["mean"] for cell in found["cells"]]
    assert [(row["graph"], row["training_size"]) for row in rows[::3]] == [("sample", "16"), (f"'{ODD}", "16")]
    for ids in (["large", "odd-large"], ["large", "small"]):
        assert kg("exp", "table", *ids, "-o", "plot.pdf").out == "plot.pdf\n"
        assert Path("plot.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.usefixtures("study")
def test_the_default_is_the_axis_that_was_varied_on_its_own(db):
    finished(db, "largest", 0.95, 24)
    snapshots.save(db, "third", sample_graph(seed=2))
    finished(db, "third", 0.5, 12, graph="third")
    with Workbench() as bench:
        assert bench.table(["small", "large", "largest", "odd-small", "odd-large"])["by"] == "training-size"
        assert bench.table(["small", "odd-large", "third"])["by"] == "graph"


def test_two_snapshots_under_one_name_are_two_graphs(db):
    finished(db, "before", 0.9)
    snapshots.save(db, "sample", sample_graph(seed=1))
    finished(db, "after", 0.5)
    with Workbench() as bench:
        columns = bench.table(["before", "after"])["columns"]
    assert columns == [f"sample ({sample_graph(seed=seed).hash[:8]})" for seed in (0, 1)]


def test_scores_that_cannot_be_taken_at_face_value_are_marked(db, kg):
    finished(db, "idle", 0.2)
    finished(db, "broken", math.nan, train={"steps": 5})
    scripted.register(db, id="waiting", train={"steps": 6})
    [pilot] = pilots.start(db, sample_spec(task={"train_items": 8, "eval_items": 20}))
    scripted.finish(db, pilot.id)
    shown = lines(kg("exp", "table", "idle", "broken", "waiting", pilot.id))
    assert shown[1] == "arm idle broken waiting tiny.pilot-1"
    assert "core 0.200 ± 0.000 * diverged registered 0.900 ± 0.000 (dev)" in shown
    assert "The experiments differ in train.steps." in shown
    assert "* The graph makes no difference (air): core in idle." in shown
    forced = lines(kg("exp", "table", "idle", "broken", "--by", "graph"))
    assert {"core (idle) 0.200 ± 0.000 *", "core (broken) diverged"} < set(forced)


def test_bad_requests_say_why_and_write_nothing(db, kg):
    scripted.register(db)
    for arguments, reason in [
        (["tinny"], "Did you mean 'tiny'?"),
        (["tiny", "--arm", "cor"], "Did you mean 'core'?"),
        (["tiny", "--metric", "los"], "Did you mean 'loss'?"),
        (["tiny", "-o", "table.xls"], "End table.xls in"),
        (["tiny", "-o", "table.pdf"], "has a finished score"),
        (["tiny", "--json", "--format", "csv"], "Choose one"),
    ]:
        ran = kg("exp", "table", *arguments)
        assert (ran.code, ran.out) == (2, "")
        assert reason in ran.err
    assert not list(Path().glob("table.*"))
    with Workbench() as bench, pytest.raises(InputError, match="Did you mean 'training-size'"):
        bench.table(["tiny"], by="training_size")
