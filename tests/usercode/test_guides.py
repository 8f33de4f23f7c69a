"""The examples in the guides work as they are printed."""

import json
import re
import runpy
import shlex
from pathlib import Path

import pytest
import tomli_w

from jobs.ledger import registration
from tests.samples import sample_graph, sample_spec
from tests.usercode.stand_in import StandIn, completion

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)


def files_of(page):
    """A block whose first line is a comment with a file's name is that file."""
    return {each.split()[1]: each for each in blocks(page, "(?:python|toml)") if each.startswith("# ")}


def test_the_audit_supports_the_pipeline_that_uses_its_graph_and_not_the_one_that_ignores_it(db, kg, write):
    write(files_of("audit.md"))
    printed = ""
    for program, *words in map(shlex.split, blocks("audit.md", "sh")[0].splitlines()):
        if program == "python":
            runpy.run_path(*words)
        else:
            ran = kg(*words)
            assert ran.code == 0, ran.err
            printed += ran.out
    assert set(blocks("audit.md", "text")[0].splitlines()) <= {*printed.splitlines(), "…"}
    outcomes = json.loads(kg("exp", "show", "audit", "--json").out)["hypotheses"]
    assert [(each["verdict"], each["caveat"]) for each in outcomes.values()] == [("supported", None), ("refuted", None)]

    pytest.importorskip("openai", reason="the extra `served` is not installed")
    with StandIn() as server:
        server.respond = lambda body: completion("City 1")
        write({"served.toml": files_of("audit.md")["served.toml"].replace("http://127.0.0.1:8000/v1", server.url)})
        assert [kg("exp", "register", "served.toml").code, kg("trust", "add", "served").code] == [0, 0]
        assert kg("jobs", "submit", "served.toml", "--wait").code == 0


def test_the_documented_parts_run_after_their_files_are_gone_and_can_be_asked(kg, db, write, run):
    write(files := files_of("own-code.md"))
    written = sample_spec(arms={"base": {"mechanism": "none"}}, hypotheses={"H": {"arm": "mine", "versus": "base"}})
    write({"spec.toml": tomli_w.dumps(written) + "".join(blocks("own-code.md", "toml"))})
    registration.register_named(db, "spec.toml")
    for name in files:
        Path(name).unlink()
    shown = run("tiny")
    assert db.column("SELECT count(*) FROM metrics WHERE name = 'log/top_weight'") == [2 * 3 * 4]
    assert shown["arms"]["mine-reversed"]["mean"]["answers_changed"] > 0.25
    assert shown["arms"]["facts"]["mean"]["prompt_tokens"] > shown["arms"]["base"]["mean"]["prompt_tokens"]
    assert "scores.py:length_error" in shown["hypotheses"]["length"]["sentence"]
    name = sample_graph().nodes[0].name
    for arm in ("mine", "facts"):
        assert json.loads(kg("ask", "tiny", arm, f'What does "{name}" eat?', "--json").out)["linked"] == [name]
