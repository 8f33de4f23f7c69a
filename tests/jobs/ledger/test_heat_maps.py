import base64
import json
import math
import re
from pathlib import Path

import pytest
from rich.cells import cell_len

from jobs.reports import grids, heat_maps, heat_text, summaries
from kernel.resolution import arms as written_arms
from tests import scripted

SWEEP = {"layers": [[3], [1], [1, 2]], "learning_rate": [0.01, 1e-5]}
SCORES = {"core.layers-1_2.learning_rate-1e-05": 0.9, "core.layers-3.learning_rate-0.01": 0.5}


def register(db, sweep=SWEEP, **overrides):
    arms = {"base": {"mechanism": "none"}, "core": {"mechanism": "pooled", "sweep": sweep}}
    return scripted.register(db, **{"arms": arms} | overrides)


def swept(sweep, name="core", scores=None, **spec):
    """A summary whose arms have the names that resolving gives them, with any keys and no database."""
    tables = {arm: {"options": table} for arm, table in written_arms._sweep(name, {"sweep": sweep})}
    spec = {"arms": tables, "method": 2, "metric_traits": {}, "hypotheses": {}} | spec
    scores = scores or [{"accuracy": place / len(tables)} for place in range(len(tables))]
    arms = {
        arm: {"mean": mean, "sd": dict.fromkeys(mean, 0.01), "runs": [{"state": "done"}]}
        for arm, mean in zip(tables, scores, strict=True)
    }
    found = grids.find(spec, arms, [])
    return {"spec": spec, "arms": arms, "grids": found, "split": "test", "questions": {"free": False}}


def test_json_has_each_cell_with_numbers_in_order_and_the_best_one(db, kg):
    register(db)
    scripted.finish(db, "tiny", SCORES)
    [grid] = json.loads(kg("exp", "show", "tiny", "--json").out)["grids"]
    assert (grid["arm"], grid["fixed"]) == ("core", {})
    assert grid["rows"] == {"key": "layers", "labels": ["[1]", "[1, 2]", "[3]"]}
    assert grid["columns"] == {"key": "learning_rate", "labels": ["1e-05", "0.01"]}
    means = [cell["mean"]["accuracy"] for row in grid["cells"] for cell in row]
    assert means == pytest.approx([0.2, 0.2, 0.9, 0.2, 0.2, 0.5])
    assert grid["cells"][1][0]["sd"]["accuracy"] == pytest.approx(0)
    assert grid["best"]["accuracy"] == ["core.layers-1_2.learning_rate-1e-05"]
    assert "gate" not in grid["best"]

    shown = kg("exp", "show", "tiny").out
    assert "core: dev accuracy by layers × learning_rate:" in shown
    assert re.search(r"^\[1, 2\] +██ 0.900 ±0.000 ★!? +░░ 0.200", shown, re.MULTILINE)
    assert "★ The best is 0.900, where layers = [1, 2], learning_rate = 1e-05." in shown


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        (["topic", "last-token", "question-end", "a.b-c"], None),
        (["org/my.at-a", "org/my.k-1", "Qwen/Qwen2.5-0.5B", "mine.py:read_all"], None),
        ([10, 0.001, -1.5, 2], ["-1.5", "0.001", "2", "10"]),
        ([[10], [2, 6], [], [2]], ["[]", "[2]", "[2, 6]", "[10]"]),
        ([True, False], ["true", "false"]),
        (["learned", 0.5, ""], ["learned", "0.5", '""']),
    ],
)
def test_values_are_labelled_as_they_were_written(values, labels):
    [down] = swept({"at": values, "k": [1, 2]}, "core.v1.final-b")["grids"]
    [across] = swept({"k": [1, 2], "at": values})["grids"]
    assert down["arm"] == "core.v1.final-b"
    assert down["rows"] == across["columns"] == {"key": "at", "labels": labels or values}


def test_a_value_that_resolving_changed_keeps_its_written_label(db):
    register(db, {"layers": [[3, 1], [2]], "gate": [1, "learned"]})
    [grid] = summaries.show(db, "tiny")["grids"]
    assert (grid["rows"]["labels"], grid["columns"]["labels"]) == (["[2]", "[3, 1]"], ["1", "learned"])


@pytest.mark.parametrize(
    "sweep", [{"k": [1, 2]}, {"k": [1, 2], "at": ["a"]}, {"at": ["a.b-1", "a.b-2", "c.b-1", "c.b-2"]}]
)
def test_a_one_way_sweep_has_no_map(sweep):
    assert swept(sweep)["grids"] == []


def test_an_absent_arm_leaves_a_gap_and_scattered_arms_are_no_sweep():
    summary = swept({"k": [1, 2, 3], "at": ["a", "b"]})
    del summary["spec"]["arms"]["core.k-2.at-a"]
    summary["grids"] = grids.find(summary["spec"], summary["arms"], [])
    assert [tile.text for tile in heat_maps.headline(summary)[0].tiles[1]] == ["no arm", "0.500"]
    del summary["spec"]["arms"]["core.k-1.at-b"], summary["spec"]["arms"]["core.k-3.at-b"]
    assert grids.find(summary["spec"], summary["arms"], []) == []


def test_further_keys_give_a_map_for_each_value_and_views_keep_the_best_few():
    summary = swept({"one": [0], "k": [1, 2], "at": ["a", "b"], "width": list(range(8))})
    assert [grid["fixed"] for grid in summary["grids"]] == [{"one": "0", "width": str(n)} for n in range(8)]
    maps = heat_maps.headline(summary)
    assert [each.title[-9:] for each in maps] == [f"width = {n}" for n in range(2, 8)]
    assert "2 more maps" in maps[-1].note


def test_shading_follows_a_metrics_direction_and_range():
    own = {"m.py:cost": {"higher_is_better": False, "least": 0, "most": 10}}
    scores = [{"accuracy": 0.5, "loss": value, "m.py:cost": value} for value in (4.0, 2.0, 3.0, math.inf)]
    stated = {"H": {"metric": "loss", "versus": "base"}}
    summary = swept({"k": [1, 2], "at": ["a", "b"]}, scores=scores, metric_traits=own, hypotheses=stated)
    loss, accuracy, cost = heat_maps.headline(summary)
    assert [tile.heat for row in loss.tiles for tile in row] == [0, 1, 0.5, None]
    assert [tile.heat for row in cost.tiles for tile in row] == [0.6, 0.8, 0.7, None]
    assert loss.note == cost.note == "★ The best is 2.000, where k = 1, at = b."
    assert (accuracy.scale, accuracy.note) == ((0, 1), "Every score is the same.")


def test_unfinished_and_diverged_arms_show_their_state_and_are_never_best(db):
    register(db)
    assert {tile.text for row in heat_maps.headline(summaries.show(db, "tiny"))[0].tiles for tile in row} == {
        "registered"
    }
    scores = SCORES | {"core.layers-1.learning_rate-0.01": math.nan}
    scripted.finish(db, "tiny", scores, only=scores)
    summary = summaries.show(db, "tiny")
    summary["arms"]["core.layers-1_2.learning_rate-1e-05"]["runs"][2]["state"] = "running"
    summary["grids"] = grids.find(summary["spec"], summary["arms"], [])
    [found] = heat_maps.headline(summary)
    texts = [[tile.text for tile in row] for row in found.tiles]
    assert texts == [["registered", "diverged"], ["running", "registered"], ["registered", "0.500"]]
    assert found.note.startswith("★ The best so far is 0.500")


@pytest.mark.parametrize(("rows", "columns", "pieces"), [(8, 4, 1), (3, 12, 1), (12, 12, 2)])
def test_a_map_fits_a_narrow_terminal_and_loses_no_cell(rows, columns, pieces):
    summary = swept({"k": list(range(rows)), "at": [f"名{n}" for n in range(columns)]})
    text = heat_text.drawn(heat_maps.headline(summary)[0], 80)
    assert max(map(cell_len, text.splitlines())) <= 80
    assert len(text.split("\n\n")) == pieces
    means = sorted(f"{arm['mean']['accuracy']:.3f}" for arm in summary["arms"].values())
    assert sorted(re.findall(r" (\d\.\d{3})", text)) == means


def test_reports_and_the_export_draw_the_map_with_names_as_text(db, kg):
    templates = ["``` <script>$x$ \x1b[2J\n{question}", "/home/ann/secret/b {question}"]
    arms = {"base": {"mechanism": "none", "sweep": {"template": templates, "examples": [0, 1]}}}
    register(db, arms=arms)
    scripted.finish(db, "tiny")
    markdown = kg("exp", "report", "tiny").out
    [drawn] = re.findall(r"^````text\n(.*?)\n````$", markdown, re.MULTILINE | re.DOTALL)
    assert "``` <script>$x$ \\x1b[2J {question}" in drawn
    assert "…/b {question}" in drawn
    assert "/home/ann" not in markdown

    html = kg("exp", "report", "tiny", "--format", "html").out
    [svg] = re.findall(r'alt="base: dev accuracy by template × examples[^"]*" src="[^,]*,([^"]*)"', html)
    assert base64.b64decode(svg).decode().count("<!-- 0.200") == 4
    assert "<script>" not in html
    assert kg("exp", "export", "tiny", "--what", "sweeps", "-o", "map.pdf").code == 0
    assert Path("map.pdf").read_bytes().startswith(b"%PDF")


def test_an_experiment_with_no_sweep_has_none_to_export(db, kg):
    scripted.register(db)
    assert "tiny has no two-way sweeps" in kg("exp", "export", "tiny", "--what", "sweeps", "-o", "map.pdf").err
