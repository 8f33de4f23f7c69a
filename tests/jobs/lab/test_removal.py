import io
import json
import os
import shutil
import sqlite3
import sys
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest

from graphstore.storage import locks, snapshots
from graphstore.storage.database import Database
from jobs.database import connect
from jobs.ledger import chain, experiments, freezing, verification, weights
from jobs.planning import pilots
from jobs.queueing import inline, logs, queue
from jobs.removal import files, gc
from jobs.reports import summaries
from kg import Workbench
from tests import scripted
from tests.samples import sample_graph, sample_spec

CORE = {"core": sample_spec()["arms"]["core"]}
QUESTION = f'"{sample_graph().nodes[0].name}" eats something that owns what?'


def pilot(db, seeds=(0,), **overrides):
    [started] = pilots.start(
        db, sample_spec(**{"task": {"eval_items": 20, "train_items": 8}} | overrides), seeds=[*seeds]
    )
    scripted.finish(db, started.id)
    return started.id


def sound(kg, *head):
    return [kg("exp", "verify", *head)[::2], kg("db", "check").code] == [(0, ""), 0]


@pytest.fixture
def answer(monkeypatch):
    def type_in(text):
        monkeypatch.setattr(sys, "stdin", terminal := io.StringIO(f"{text}\n"))
        terminal.isatty = lambda: True

    return type_in


@pytest.mark.parametrize("command", [["exp", "remove", "tiny.pilot-1"], ["graph", "remove", "sample"], ["db", "gc"]])
def test_nothing_is_deleted_without_a_yes(db, kg, answer, contents, command):
    pilot(db)
    snapshots.save(db, None, sample_graph(30))
    before = contents(db)
    code, _, err = kg(*command)
    assert (code, "no terminal" in err, "--yes" in err, contents(db) == before) == (2, True, True, True)
    answer("")
    assert (kg(*command).code, contents(db) == before) == (1, True)
    answer("y")
    assert (kg(*command).code, contents(db) == before) == (0, False)


def test_a_removed_pilot_leaves_the_chain_its_heads_the_count_of_pilots_and_its_number(db, kg):
    first, second = pilot(db), pilot(db, seeds=[1])
    scripted.finish(db, scripted.register(db).id)
    heads = db.column("SELECT hash FROM chain")
    assert kg("exp", "remove", first, second, "--yes").code == 0
    assert experiments.ids(db) == db.column("SELECT DISTINCT experiment FROM runs JOIN scores ON run = id") == ["tiny"]
    assert all(sound(kg, "--head", head) for head in (heads[1], heads[-1]))
    assert "and 2 pilots used the same questions" in kg("exp", "report", "tiny").out
    assert "was removed on" in kg("exp", "show", first).err
    assert (pilot(db), db.column("SELECT id FROM runs WHERE reused_from")) == ("tiny.pilot-3", [])
    assert sound(kg)


def test_the_id_of_a_removed_pilot_and_that_of_its_job_are_never_used_again(db, kg, spec_file):
    queue.cancel(db, queue.submit(db, scripted.register(db, hypotheses={}).id).id)
    Workbench().remove("tiny")
    for command in (["register", spec_file()], ["new", "tiny", "-o", "other.toml"]):
        assert "An id is never used again" in kg("exp", *command).err
    assert queue.submit(db, scripted.register(db, id="other", hypotheses={}).id).id == 2
    scripted.finish(db, "other")  # which the removed pilot's unfinished runs must not take
    assert sound(kg)


def test_only_an_idle_pilot_can_be_removed_and_one_refusal_stops_them_all(db, kg, contents):
    idle, busy = pilot(db), pilots.start(db, sample_spec())[0].id
    job = queue.submit(db, busy).id
    scripted.register(db, supersedes=(superseded := pilot(db)))
    before = contents(db)
    for name, cause in {"tiny": "kg exp archive tiny", busy: f"kg jobs cancel {job}", superseded: "supersedes"}.items():
        code, _, err = kg("exp", "remove", idle, name, "--yes")
        assert (code, cause in err, contents(db) == before) == (2, True, True)
    queue.cancel(db, job)
    with locks.take(queue.lock_path(db, job)):
        assert "still stopping" in kg("exp", "remove", busy, "--yes").err


def test_a_registered_experiment_cannot_be_passed_off_as_a_removed_pilot(db):
    scripted.finish(db, scripted.register(db).id)
    with pytest.raises(sqlite3.IntegrityError):
        db.connection.execute("DELETE FROM experiments")
    columns = ", ".join(experiments.Experiment._fields)
    db.connection.executescript(
        "PRAGMA foreign_keys = OFF; DROP TRIGGER frozen_experiments_delete; DROP TRIGGER frozen_removed_pilots_update;"
        "PRAGMA ignore_check_constraints = ON;"
        f"INSERT INTO removed_pilots ({columns}, asked) SELECT {columns}, '[]' FROM experiments;"
        "DELETE FROM experiments"
    )
    chain.append(db, "removal", "tiny")
    for claim in (0, 1):
        db.connection.execute("UPDATE removed_pilots SET pilot = ?", [claim])
        assert [problem["record"] for problem in verification.verify(db)["problems"]] == ["experiment tiny"]


def test_a_removed_pilot_still_makes_a_hypothesis_post_hoc(db, kg):
    """Its dev questions become the test questions of a later experiment."""
    graph = sample_graph()
    rows = [
        f"What does [{graph.nodes[h].name}] {r}?\t{graph.nodes[t].name}\tnone|{graph.nodes[t].name}"
        for h, r, t in graph.triples.tolist()
    ]
    for part in range(3):
        Path(f"{part}.tsv").write_text("\n".join(["question\tanswer\toptions", *rows[part * 30 :][:30]]))

    def spec(dev, test):
        return sample_spec() | {"task": {"kind": "file", "path": {"train": "0.tsv", "dev": dev, "test": test}}}

    [seen] = pilots.start(db, spec("1.tsv", "2.tsv"))
    scripted.finish(db, seen.id)
    bench = Workbench()
    bench.remove(seen.id), bench.remove_graph("sample"), bench.gc()
    assert db.column("SELECT count(*) FROM snapshots UNION SELECT count(*) FROM questions") == [0]
    snapshots.save(db, "sample", graph.keeping(np.arange(len(graph.edges)) > 0))
    assert freezing.register(db, spec("2.tsv", "1.tsv")).precedents["post_hoc"] == {"H1": [seen.id]}


def test_runs_that_another_pilot_reused_survive_with_their_weights_until_it_goes_too(db, kg):
    [source] = pilots.start(db, sample_spec(arms=CORE), seeds=[0, 1])
    inline.run(db, source.id)
    [heir] = pilots.start(db, sample_spec(arms=CORE), seeds=[1])
    bench = Workbench()

    def seen():
        return bench.rows(heir.id, "scores"), bench.rows(heir.id, "curves"), bench.load(heir.id, "core").ask(QUESTION)

    before = seen()
    bench.remove(source.id)
    assert (bench.gc()["weights"], seen(), sound(kg)) == ([], before, True)
    assert len(db.column("SELECT DISTINCT run FROM scores")) == 1
    assert (
        kg("exp", "share", heir.id, "heir.kgx").code == kg("exp", "import", "heir.kgx", "--db", "new.sqlite").code == 0
    )

    bench.remove(heir.id)
    size = db.path.stat().st_size
    done = json.loads(kg("db", "gc", "--yes", "--json").out)
    assert (len(done["weights"]), len(done["question_sets"]), done["snapshots"]) == (1, 1, [])
    assert (done["bytes_before"], done["bytes_after"]) == (size, db.path.stat().st_size)
    assert done["bytes_after"] < size / 2
    assert not any(db.row(f"SELECT 1 FROM {table}") for table in ("scores", "metrics", "weight_chunks", "questions"))
    assert (sound(kg), kg("db", "gc").out.startswith("Deleted nothing.")) == (True, True)


def test_a_graph_s_snapshot_stays_while_an_experiment_or_another_name_uses_it(db, kg):
    scripted.finish(db, scripted.register(db).id)
    for name in ("spare", "twin"):
        snapshots.save(db, name, sample_graph(30))
    assert "stays, for tiny" in kg("graph", "remove", "sample", "--yes").err
    assert (Workbench().remove_graph("spare"), Workbench().remove_graph("twin")) == (["the graph twin"], [])
    assert db.column("SELECT hash FROM snapshots") == [sample_graph().hash]
    assert (db.column("SELECT count(*) FROM nodes"), Workbench().gc()["snapshots"], sound(kg)) == ([120], [], True)
    assert "no graph named 'twin'" in kg("graph", "remove", "twin", "--yes").err
    with pytest.raises(sqlite3.IntegrityError):
        snapshots.discard(db, [sample_graph().hash])


def test_gc_waits_for_a_registration_that_has_stored_its_questions(db, monkeypatch):
    freeze, collector = freezing.freeze, threading.Thread(target=lambda: Workbench().gc())

    def slowly(*arguments, **keywords):
        collector.start()
        collector.join(0.5)
        return freeze(*arguments, **keywords)

    monkeypatch.setattr(freezing, "freeze", slowly)
    scripted.register(db)
    collector.join()
    assert verification.verify(db)["ok"]


def checkpoint(db, experiment, folder, text):
    """Give an experiment's runs a pack, whose checkpoint is a file in this folder."""
    pack = db.connection.execute("INSERT INTO packs DEFAULT VALUES").lastrowid
    folder.mkdir(parents=True, exist_ok=True)
    (draft := folder / "draft").write_text(text)
    path = draft.rename(folder / f"pack-{pack}-{weights.file_hash(draft)[:16]}.safetensors")
    with db.write() as sql:
        sql.execute("UPDATE packs SET checkpoint = ? WHERE id = ?", [path.name, pack])
        sql.execute("UPDATE runs SET pack = ? WHERE experiment = ?", [pack, experiment])
    return path


def test_gc_deletes_only_the_files_that_no_job_and_no_other_database_needs(db, kg, tmp_path):
    top, working = db.beside("checkpoints"), db.own_folder("checkpoints")
    removed, kept, inside = (pilot(db, seeds=[seed]) for seed in range(3))
    queue.cancel(db, job := queue.submit(db, removed).id)
    going = [checkpoint(db, removed, top, "large"), logs.path(db, job), checkpoint(db, inside, top, "small")]
    staying = [checkpoint(db, kept, top, "large too")]
    queue.submit(db, running := pilots.start(db, sample_spec())[0].id)
    staying += [resumed := checkpoint(db, running, working, "half way"), resumed.with_name(f"{resumed.name[:7]}draft")]
    (top / "0123abcd").mkdir(), (top / "4567abcd").mkdir()
    staying += [top / "pack-9-0123456789abcdef.safetensors", top / "mine.txt", top / "0123abcd" / "pack-9-new"]
    going += [stale := top / "4567abcd" / "pack-9-old", working / "pack-1-left-by-a-kill"]
    for path in going + staying:
        path.touch()
    for path in (stale, staying[3]):
        os.utime(path, (0, 0))
    db.close()
    shutil.copy(db.path, copy := tmp_path / "copy.sqlite")
    weights.keep(db, going[2].name)
    Workbench().remove(removed)

    assert set(Workbench().gc(dry_run=True)["files"]) == set(map(str, going[3:]))
    assert [path.name for path in tmp_path.glob("copy*")] == [copy.name]
    copy.write_bytes(copy.read_bytes()[:5000])
    assert "copy.sqlite cannot be read" in kg("db", "gc", "--dry-run").out
    copy.unlink()
    assert "5 checkpoints and logs" in kg("db", "gc", "--yes").out
    assert ([path for path in going + staying if path.exists()], stale.parent.exists()) == (staying, False)
    assert files.unused(db) == []


class KilledError(BaseException):
    pass


def test_a_kill_at_any_write_loses_nothing_and_the_next_gc_finishes(db, kg, tmp_path, monkeypatch):
    snapshots.save(db, "other", sample_graph(90))
    doomed = pilot(db, graph="other")
    weights.keep(db, checkpoint(db, doomed, db.own_folder("checkpoints"), "weights").name)
    scripted.finish(db, scripted.register(db).id)
    expected, write_lock = summaries.show(db, "tiny"), Database.write_lock
    db.close()

    def chores(bench):
        if experiments.find(bench.db, doomed):
            bench.remove(doomed)
        if "other" in snapshots.names(bench.db):
            bench.remove_graph("other")
        bench.gc()

    def sizes(own):
        return [
            own.column(f"SELECT count(*) FROM {table}") for table in ("nodes", "questions", "scores", "weight_chunks")
        ]

    ends = []
    for allowed in range(100):
        left = iter(range(allowed))

        @contextmanager
        def dying(self, left=left):
            if next(left, None) is None:
                raise KilledError
            with write_lock(self):
                yield

        (folder := tmp_path / str(allowed)).mkdir()
        bench, finished = Workbench(shutil.copy(db.path, folder)), False
        with monkeypatch.context() as patch, suppress(KilledError):
            patch.setattr(Database, "write_lock", dying)
            chores(bench)
            finished = True
        with connect(bench.db.path) as own:
            assert (verification.verify(own)["problems"], summaries.show(own, "tiny")) == ([], expected)
            assert weights.check(own).passed
            chores(bench)
            assert not gc.described(gc.find(own))
            ends.append(sizes(own))
        if finished:
            break
    assert (len(ends) > 15, finished, ends) == (True, True, [ends[-1]] * len(ends))
