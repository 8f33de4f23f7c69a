import csv
import io
import json
import re
import tomllib
from html.parser import HTMLParser
from pathlib import Path

import pytest
import tokenizers
import torch
import transformers

from graphstore.graph import GraphBuilder
from graphstore.storage import snapshots
from jobs.queueing import claims, queue
from jobs.reports import documents, exports, paths, summaries
from jobs.reports.documents import Code, Paragraph
from jobs.reports.tables import Table
from kernel import models, resolution
from kernel.failures import Failed
from kernel.specs import specfiles
from kernel.specs.spec import FRESH_TINY, Backbone, Spec
from tests import scripted
from tests.samples import sample_graph, sample_spec

HOSTILE = '<script>alert(1)</script> | **bold** [link](http://example.org) <img src=x onerror="1">'


@pytest.fixture
def finished(db):
    scripted.register(
        db, title=HOSTILE, hypotheses={"H_1": {"claim": HOSTILE, "arm": "core", "versus": "core-rewired"}}
    )
    scripted.finish(db, "tiny")
    return db


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def test_the_html_report_is_self_contained_and_names_stay_text(finished, kg):
    assert kg("exp", "report", "tiny", "-o", "out/report.html").out == "out/report.html\n"
    page = Page(Path("out/report.html").read_text())
    sources = [attributes.get("src") or attributes.get("href") for _, attributes in page.tags]
    assert [source[:18] for source in sources if source] == ["data:image/svg+xml"] * 2
    assert "script" not in dict(page.tags)
    assert HOSTILE in page.text
    assert summaries.show(finished, "tiny")["hash"] in page.text


def test_the_markdown_report_holds_the_frozen_spec_and_what_each_arm_trained(finished, kg):
    text = kg("exp", "report", "tiny").out
    prose, frozen = text.split("```toml\n")
    stored = summaries.show(finished, "tiny")["spec"]
    assert resolution.resolve(tomllib.loads(frozen.removesuffix("```\n"))) == Spec.from_stored(stored)
    assert "| core | 0.900 | 0.900 | 0.900 | 0.900 | 0.000 |" in prose
    assert "| 1,234 | 28 | the answer's tokens, and which nodes are answers; 3 warm-up steps" in prose
    assert "c0ffee with uncommitted changes" in prose
    assert re.search(r"H_1: core > core-rewired .*│.*:.*─●─.* \+0\.700 supported", prose)
    assert not re.search(r"(?<!\\)<", prose)


def test_markdown_cannot_be_broken_out_of():
    text = documents.markdown([Paragraph("1. a\n# b"), Table(["x"], [["a|b\x1b"]]), Code("```\n<b>")])
    assert text == "1\\. a \\# b\n\n| x |\n| --- |\n| a\\|b\\x1b |\n\n````text\n```\n<b>\n````\n"


def test_a_report_lists_diverged_and_unfinished_runs(db, kg):
    scripted.register(db)
    assert kg("exp", "report", "tiny", "--format", "html").code == 0
    scripted.finish(db, "tiny", {"core": float("nan")}, only=["core", "core-rewired"])
    text = kg("exp", "report", "tiny").out
    assert all(row in text for row in ("| core | 2 | diverged |", "| base | 0 | registered |", "H1 INVALID"))
    losses = [row["value"] for row in exports.tidy(db, "tiny", "metrics") if row["metric"] == "loss"]
    assert sum(loss != loss for loss in losses) == 3


def test_exported_scores_add_up_to_the_exported_metrics(finished, kg):
    scores = [
        json.loads(line)
        for line in kg("exp", "export", "tiny", "--what", "scores", "--format", "jsonl").out.splitlines()
    ]
    metrics = [
        row for row in csv.DictReader(io.StringIO(kg("exp", "export", "tiny").out)) if row["metric"] == "accuracy"
    ]
    assert len(metrics) == 21
    for row in metrics:
        own = [s for s in scores if (s["arm"], s["probe"], str(s["seed"])) == (row["arm"], row["probe"], row["seed"])]
        assert sum(s["answer"] == s["choice"] for s in own) / len(own) == float(row["value"])


def test_names_that_look_like_formulas_stay_text_in_a_spreadsheet(db, kg):
    graph, builder = sample_graph(), GraphBuilder()
    keys = [builder.node("thing", f"{'=+-@'[i % 4]}{node.name}", "") for i, node in enumerate(graph.nodes)]
    for head, relation, tail in graph.triples.tolist():
        builder.edge(keys[head], graph.relations[relation], keys[tail])
    snapshots.save(db, "sample", builder.build())
    scripted.register(db)
    scripted.finish(db, "tiny", {})
    rows = list(csv.DictReader(io.StringIO(kg("exp", "export", "tiny", "--what", "scores").out)))
    assert {row["answer"][:2] for row in rows} == {"'=", "'+", "'-", "'@"}
    [verdict] = csv.DictReader(io.StringIO(kg("exp", "export", "tiny", "--what", "verdicts").out))
    assert float(verdict["low"]) < 0


def test_a_folder_gets_all_that_a_paper_needs(finished, kg):
    assert len(kg("exp", "export", "tiny", "-o", "paper").out.split()) == 10
    assert Path("paper/verdicts.pdf").read_bytes().startswith(b"%PDF")
    assert r"H\_1 & core $>$ core-rewired & accuracy & 0.05 & +0.700" in Path("paper/verdicts.tex").read_text()
    assert "tiny,core,0,gate/2,3,0.5" in Path("paper/curves.csv").read_text()


def test_a_bad_export_says_why_and_spoils_no_file(finished, kg):
    Path("kept.csv").write_text("mine")
    assert "Did you mean 'scores'?" in kg("exp", "export", "tiny", "--what", "score", "-o", "kept.csv").err
    assert "Cannot write" in kg("exp", "export", "tiny", "-o", "kept.csv/inside.csv").err
    assert "the database itself" in kg("exp", "export", "tiny", "--format", "csv", "-o", finished.path).err
    assert Path("kept.csv").read_text() == "mine"


def test_a_diff_shows_what_changed_and_what_came_of_it(finished, kg):
    scripted.register(finished, id="longer", title=HOSTILE, train={"steps": 5}, hypotheses=sample_spec()["hypotheses"])
    scripted.finish(finished, "longer", {"core": 0.2})
    found = json.loads(kg("exp", "diff", "tiny", "longer", "--json").out)
    assert [change["key"] for change in found["changes"]] == ["train.steps", "hypotheses.H_1", "hypotheses.H1"]
    assert found["same_questions"]
    rows = [line.split() for line in kg("exp", "diff", "tiny", "longer").out.splitlines()]
    assert ["core", "0.900", "0.200", "-0.700"] in rows
    assert ["core:", "the", "graph", "makes", "no", "difference", "(air)", "fired"] in rows


def test_the_documented_views_and_queries_are_the_real_ones(db):
    scripted.register(db, id="quickstart")
    scripted.finish(db, "quickstart")
    page = (Path(__file__).parents[3] / "docs" / "database.md").read_text(encoding="utf-8")
    assert [len(db.rows(query)) for query in re.findall(r"```sql\n(.*?)```", page, re.DOTALL)] == [3, 2, 18]
    for view in db.column("SELECT name FROM sqlite_master WHERE type = 'view' AND name LIKE 'tidy%'"):
        [row] = [line for line in page.splitlines() if line.startswith(f"| `{view}`")]
        assert re.findall(r"`(\w+)`", row)[1:] == [column["name"] for column in db.rows(f"PRAGMA table_info({view})")]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("/home/ann o'neil/James' work/q.tsv", "…/q.tsv"),
        ("~/models/small/", "…/small"),
        ("Cannot read /scratch/ann smith/q.tsv: no such file.", "Cannot read …/q.tsv: no such file."),
        ("No room in /home/ann.", "No room in …/ann."),
        ("No room in /home/me, or in '/mnt/a/b'", "No room in ~, or in '…/b'"),
        ('x = load("/data/ann/w.pt") / n  # a/b\ny = (a + b)/c/d', 'x = load("…/w.pt") / n  # a/b\ny = (a + b)/c/d'),
        ("HuggingFaceTB/SmolLM2-135M", "HuggingFaceTB/SmolLM2-135M"),
        ("../own.py:Mine", "../own.py:Mine"),
    ],
)
def test_an_absolute_path_is_cut_to_its_last_part_and_nothing_else_changes(text, shown, monkeypatch):
    monkeypatch.setenv("HOME", "/home/me")
    assert paths.shortened(text) == shown


def test_no_report_export_or_table_names_a_folder_of_this_machine(db, kg, tmp_path):
    folder = tmp_path / "secret folder"
    models.load_model(Backbone(model=FRESH_TINY), torch.float32).save_pretrained(folder / "small")
    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({"?": 0}, unk_token="?"))
    transformers.PreTrainedTokenizerFast(tokenizer_object=words).save_pretrained(folder / "small")
    rows = [{"question": f"Who is number {n}?", "options": ["a", "b"], "answer": "a"} for n in range(30)]
    (folder / "own.jsonl").write_text("\n".join(map(json.dumps, rows)))
    code = f'import torch\nclass Mine(torch.nn.Module):\n    def __init__(self, setting, file="{folder}/cache.pt"): ...'
    (folder / "mine.py").write_text(code)
    arms = {"base": {"mechanism": "none", "model": FRESH_TINY}, "own": {"mechanism": f"{folder}/mine.py:Mine"}}
    written = sample_spec(backbone={"model": str(folder / "small")}, features={"model": "hashed"}, arms=arms)
    written["task"] = {"kind": "file", "path": "own.jsonl"}
    (folder / "spec.toml").write_text(specfiles.as_toml(written))
    assert kg("exp", "register", folder / "spec.toml").code == 0
    scripted.finish(db, "tiny", only=["own"])
    with (claim := claims.take(db, queue.add(db, "tiny")[0].id)).lock:
        claim.fail(Failed(f"Cannot read {folder}/small/model.safetensors", ""), for_good=True)
    kg("exp", "export", "tiny", "-o", "out")
    for name in ("report.md", "report.html"):
        kg("exp", "report", "tiny", "-o", f"out/{name}")
    for suffix in exports.TABLE_FORMATS:
        kg("exp", "table", "tiny", "--by", "model", "-o", f"out/table{suffix}")
    files = {path.name: path.read_bytes().decode(errors="replace") for path in Path("out").iterdir()}
    assert [name for name, text in files.items() if "secret" in text or str(tmp_path.parent) in text] == []
    for kept in ('"…/own.jsonl"', "of …/small,", "Cannot read …/model.safetensors", "…/cache.pt"):
        assert kept in files["report.md"]
    assert "…/mine.py:Mine" in files["runs.csv"]
    assert json.loads(files["table.json"])["columns"] == [FRESH_TINY, "…/small"]
    assert str(folder) in kg("exp", "show", "tiny", "--json").out  # the user's own view stays exact
