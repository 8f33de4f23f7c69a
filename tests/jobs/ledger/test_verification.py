import json
import sqlite3

import pytest

from jobs.ledger import chain, verification
from tests import scripted


@pytest.fixture
def unguarded(db):
    """A finished experiment, in a file whose triggers someone has dropped."""
    scripted.register(db)
    scripted.finish(db, "tiny", {})
    for trigger in db.column("SELECT name FROM sqlite_master WHERE type = 'trigger'"):
        db.connection.execute(f"DROP TRIGGER {trigger}")
    db.connection.execute("PRAGMA foreign_keys = OFF")
    return db


def records(db, published=None):
    return [problem["record"] for problem in verification.verify(db, published)["problems"]]


def test_an_untouched_ledger_verifies_and_prints_its_head(db, kg):
    scripted.register(db)
    at_registration = chain.head(db)[1]
    scripted.finish(db, "tiny")
    code, out, err = kg("exp", "verify", "--head", at_registration)
    assert (code, err) == (0, "")
    assert out.splitlines()[-1] == f"Head: {chain.head(db)[1]}"
    assert json.loads(kg("exp", "verify", "--json").out)["verdicts"] == 1


def test_each_kind_of_edit_is_caught_and_its_record_named(unguarded, monkeypatch):
    edits = {
        "UPDATE verdicts SET verdict = 'supported'": "verdict tiny H1",
        "DELETE FROM verdicts": "verdict tiny H1",
        "UPDATE verdicts SET caveat = 'post hoc'": "verdict tiny H1",
        "UPDATE experiments SET precedents = NULL": "experiment tiny",
        "INSERT INTO verdicts VALUES ('tiny', 'H9', 'supported', 1, 1, 1, 0.05, '', NULL)": "verdict tiny H9",
        "UPDATE experiments SET spec = json_set(spec, '$.hypotheses.H1.margin', 0.5)": "experiment tiny",
        "UPDATE experiments SET spec = 'not JSON'": "experiment tiny",
        "UPDATE scores SET choice = answer WHERE run = 4 AND item = 19": "run 4 (tiny, arm core, seed 0)",
        "UPDATE results SET value = 0.99 WHERE run = 5": "run 5 (tiny, arm core, seed 1)",
        "DELETE FROM runs WHERE id = 9": "run 9",
        "DELETE FROM tripwires": "tripwire tiny air core",
        "UPDATE questions SET body = json_set(body, '$.text', 'Easy?') WHERE item = 0": "question set",
        "UPDATE nodes SET name = name || 'x'": "snapshot",
        "DELETE FROM chain WHERE position = 3": "link 4",
        "UPDATE chain SET written_at = '1999' WHERE position = 1": "link 1, for experiment tiny",
    }
    assert records(unguarded) == []
    for edit, record in edits.items():
        copy = sqlite3.connect(":memory:", isolation_level=None)
        unguarded.connection.backup(copy)
        copy.row_factory = sqlite3.Row
        copy.execute(edit)
        with monkeypatch.context() as patch:
            patch.setattr(unguarded, "_connection", copy)
            assert any(each.startswith(record) for each in records(unguarded)), edit
        copy.close()


def test_a_forged_verdict_on_a_rebuilt_chain_is_caught_by_the_scores_and_the_published_head(unguarded, kg):
    length, published = chain.head(unguarded)
    unguarded.connection.execute("UPDATE verdicts SET verdict = 'supported'")
    unguarded.connection.execute("DELETE FROM chain WHERE position = ?", [length])
    chain.append(unguarded, "verdict", "tiny", "H1")
    assert records(unguarded, published) == ["the chain", "verdict tiny H1"]
    code, out, err = kg("exp", "verify")
    assert code == 1
    assert out.startswith("FAILED verdict tiny H1: it is stored as supported, but the per-question scores give")
    assert "triggers" in err
