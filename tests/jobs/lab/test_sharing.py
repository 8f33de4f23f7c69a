import errno
import json
import shutil
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
import safetensors.torch

from graphstore.storage import snapshots
from jobs.ledger import chain, experiments, freezing, notes, registration, verification, weights
from jobs.planning import pilots
from jobs.queueing import inline
from jobs.reports import summaries
from jobs.sharing import container
from kg import InputError, Workbench
from tests import scripted
from tests.samples import sample_graph, sample_spec

FORMATS = Path(__file__).parents[2] / "formats"
FILE = Path("tiny.kgx")
QUESTION = f'"{sample_graph().nodes[0].name}" eats something that owns what?'


@pytest.fixture
def shared(db, kg):
    """The experiment "tiny", in which core beats its control, as a file."""
    scripted.register(db)
    scripted.finish(db, "tiny")
    assert kg("exp", "share", "tiny", FILE).out == f"{FILE}\n"


def members(path=FILE):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewrite(changes):
    """Edit members of the file, and give it the right checksum again."""
    found = members()
    with container.writing(FILE) as archive:
        for name, data in found.items():
            archive.writestr(name, changes[name](data) if name in changes else data)
    assert members() != found


def record(db, name):
    """What two databases must agree on."""
    summary = summaries.show(db, name)
    runs = {arm: [(run["seed"], run["metrics"]) for run in each["runs"]] for arm, each in summary["arms"].items()}
    rows = [Workbench(db.path).rows(name, what) for what in ("scores", "curves", "verdicts", "tripwires")]
    return runs, [sorted(json.dumps(row | {"experiment": ""}) for row in each) for each in rows], summary["hash"]


def test_an_imported_experiment_verifies_and_every_view_says_that_it_was_imported(db, theirs, kg, shared):
    snapshots.save(theirs, "sample", sample_graph(90))
    scripted.finish(theirs, scripted.register(theirs, id="their-own").id)  # so that the ids of runs differ
    assert kg("exp", "import", FILE, "--db", theirs.path)[:2] == (0, "tiny\n")
    assert record(theirs, "tiny") == record(db, "tiny")
    assert [kg(*words, "--db", theirs.path).code for words in (["exp", "verify"], ["db", "check"])] == [0, 0]
    assert list(snapshots.names(theirs).values()) == [sample_graph(90).hash]
    day = summaries.show(theirs, "tiny")["imported_at"][:10]
    assert f"done (imported {day})" in kg("exp", "list", "--db", theirs.path).out
    for view in ("show", "report"):
        assert f"It was imported on {day}" in kg("exp", view, "tiny", "--db", theirs.path).out
    assert "Imported from" in kg("exp", "table", "tiny", "their-own", "--db", theirs.path).out


def test_reused_runs_give_the_same_answers_and_bring_nothing_else_of_their_source(db, theirs, kg, monkeypatch):
    core = {"mechanism": "core", "hops": 2, "warmup_steps": 60, "warmup_batch_size": 16}  # Less, and it would abstain.
    [wide] = pilots.start(db, sample_spec(id="secret-source", arms={"hidden": core}), seeds=[0, 1, 2])
    inline.run(db, wide.id)
    [narrow] = pilots.start(db, sample_spec(arms={"core": core}), seeds=[2, 1])
    assert all(run["reused_from"] for run in summaries.show(db, narrow.id)["arms"]["core"]["runs"])
    kg("exp", "share", narrow.id, FILE)
    [tensors] = [safetensors.torch.load(data) for name, data in members().items() if name.startswith("weights/")]
    assert (len(tensors["weights"]), {name.split("/")[1] for name in tensors if "retriever" in name}) == (2, {"0", "1"})
    assert not any(word in data for data in members().values() for word in (b"secret-source", b'"hidden"'))
    monkeypatch.setattr(weights, "LARGEST_KEPT_BYTES", 0)  # They go beside the colleague's database.
    Workbench(theirs.path).import_experiment(FILE)
    replies = [
        [kg("ask", narrow.id, "core", QUESTION, "--seed", seed, "--json", "--db", each.path).out for seed in (1, 2)]
        for each in (db, theirs)
    ]
    assert replies[0] == replies[1]
    assert replies[0][0] != replies[0][1]
    assert (record(theirs, narrow.id), verification.verify(theirs)["ok"]) == (record(db, narrow.id), True)
    assert "Reused there from other experiments: 2 runs." in kg("exp", "report", narrow.id, "--db", theirs.path).out

    rewrite({name: lambda data: data[:-1] + b"?" for name in members() if name.startswith("weights/")})
    assert "do not have the hash that they are named for" in kg("exp", "import", FILE, "--db", "new.sqlite").err
    kg("exp", "share", narrow.id, FILE, "--force", "--no-weights")
    kg("exp", "import", FILE, "--db", "new.sqlite")
    assert "shared without them" in kg("ask", narrow.id, "core", QUESTION, "--db", "new.sqlite").err


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data[: len(data) // 2], "cut short"),
        (lambda data: data[:-1], "cut short"),
        (lambda data: data[:10] + bytes([data[10] ^ 1]) + data[11:], "does not match its checksum"),
        (lambda data: data[:-200] + bytes([data[-200] ^ 1]) + data[-199:], "does not match its checksum"),
        (lambda data: b"", "not a file that `kg exp share` wrote"),
    ],
)
def test_a_damaged_file_is_refused_and_makes_no_database(kg, shared, damage, cause):
    FILE.write_bytes(damage(FILE.read_bytes()))
    code, _, err = kg("exp", "import", FILE, "--db", "new.sqlite")
    assert (code, cause in err, list(Path().glob("new.sqlite*"))) == (2, True, [])


def test_an_edited_file_with_a_good_checksum_is_refused_with_its_record_and_changes_nothing(
    kg, shared, theirs, contents
):
    def swap(old, new):
        return lambda data: data.replace(old, new, 1)

    whole, before = FILE.read_bytes(), contents(theirs)
    for name, change, cause in [
        ("verdicts.jsonl", swap(b'"supported"', b'"refuted"'), "verdict tiny H1 was changed"),
        ("verdicts.jsonl", lambda data: data.splitlines()[0], "the link for verdict tiny H1"),
        ("scores.jsonl", swap(b'[1,"",0,', b'[1,"",99,'), "run 1 (tiny, arm base, seed 0) was changed"),
        ("experiments.jsonl", swap(b"Structure matters", b"All is well"), "experiment tiny was changed"),
        ("questions.jsonl", swap(b"eats", b"EATS"), "its questions no longer have that hash"),
        ("graph.json", swap(b"The thing", b"A thing"), "not the snapshot that the experiment froze"),
        ("metrics.jsonl", swap(b"3.0", b'"x"'), "not a number"),
        ("runs.jsonl", swap(b'"pack_row"', b'"a); DROP TABLE runs; --"'), "has no column"),
        ("results.jsonl", lambda data: b"[", "cannot be read"),
        ("about.json", swap(b'"format":1', b'"format":2'), "newer kg"),
    ]:
        FILE.write_bytes(whole)
        rewrite({name: change})
        code, _, err = kg("exp", "import", FILE, "--db", theirs.path)
        assert (code, cause in err) == (2, True), err
    assert contents(theirs) == before


def test_a_file_past_the_limit_is_refused_before_it_is_unpacked(kg, shared, theirs, monkeypatch):
    monkeypatch.setattr(container, "LARGEST_RECORD_BYTES", 1000)
    assert "a shared file holds up to" in kg("exp", "import", FILE, "--db", theirs.path).err
    assert (kg("exp", "share", "tiny", "big.kgx").code, list(Path().glob("big*"))) == (2, [])


def test_a_published_head_vouches_for_the_file_through_links_that_name_no_other_experiment(db, theirs, kg):
    scripted.register(db, id="secret-earlier", seeds=[7, 8, 9])
    too_early = chain.head(db)[1]
    scripted.register(db)
    scripted.finish(db, "secret-earlier")
    registered = chain.head(db)[1]
    scripted.finish(db, "tiny")
    scripted.register(db, id="secret-later", seeds=[4, 5, 6])
    ours, bench = Workbench(db.path), Workbench(theirs.path)
    assert ours.share("tiny", FILE)["head"] == chain.head(db)[1]
    assert not any(b"secret" in data for data in members().values())
    with pytest.raises(InputError, match="does not prove"):
        bench.import_experiment(FILE, head=too_early)
    assert bench.import_experiment(FILE, head=registered)["vouched"] == {"registration": True, "results": False}
    assert "and all its results" in kg("exp", "import", FILE, "--head", chain.head(db)[1][:12], "--db", theirs.path).err


def test_a_forged_verdict_on_a_rebuilt_chain_is_caught_by_the_scores(db, theirs, kg):
    scripted.register(db)
    scripted.finish(db, "tiny", {})
    for trigger in ("verdicts_update", "chain_delete"):
        db.connection.execute(f"DROP TRIGGER frozen_{trigger}")
    db.connection.execute("UPDATE verdicts SET verdict = 'supported'")
    assert "does not verify" in kg("exp", "share", "tiny", FILE).err
    db.connection.execute("DELETE FROM chain WHERE kind = 'verdict'")
    chain.append(db, "verdict", "tiny", "H1")
    assert kg("exp", "share", "tiny", FILE).code == 0
    assert "stored as supported, but the per-question scores give" in kg("exp", "import", FILE, "--db", theirs.path).err


def test_importing_again_adds_only_new_notes_and_a_clash_of_ids_has_a_way_out(db, theirs, kg, shared, contents):
    snapshots.save(theirs, "sample", sample_graph())
    scripted.finish(theirs, scripted.register(theirs).id, {})  # the same spec, with other results
    before = contents(theirs)
    refused = kg("exp", "import", FILE, "--db", theirs.path)
    assert (refused.code, "--as NEW-ID" in refused.err, contents(theirs) == before) == (2, True, True)
    assert "cannot be an id" in kg("exp", "import", FILE, "--as", "a/b", "--db", theirs.path).err
    assert kg("exp", "import", FILE, "--as", "hers", "--db", theirs.path).out == "hers\n"
    assert (record(theirs, "hers"), verification.verify(theirs)["ok"]) == (record(db, "tiny"), True)
    assert "where it was tiny" in kg("exp", "report", "hers", "--db", theirs.path).out
    for each, name in ((theirs, "hers"), (db, "tiny")):
        before = contents(each)
        assert (kg("exp", "import", FILE, "--db", each.path).out, contents(each) == before) == (f"{name}\n", True)

    ours = Workbench(db.path)
    ours.note("tiny", "Seed 1 looks odd"), ours.tag("tiny", "paper"), ours.archive("tiny")
    for with_notes, count in ((False, 0), (True, 1), (True, 1)):
        ours.share("tiny", FILE, notes=with_notes, force=True)
        Workbench(theirs.path).import_experiment(FILE)
        assert len(notes.of(theirs, "hers")["notes"]) == count
    said, [note] = notes.of(theirs, "hers"), notes.of(db, "tiny")["notes"]
    assert (said["notes"], said["tags"], said["archived_at"]) == ([note | {"imported": True}], ["paper"], None)

    Workbench(theirs.path).share("hers", "passed-on.kgx")
    assert kg("exp", "import", "passed-on.kgx").err.startswith("tiny is here already")


def test_imported_runs_are_never_reused_but_are_precedents(theirs, kg, shared, spec_file):
    snapshots.save(theirs, "sample", sample_graph())
    scripted.register(theirs, id="waiting")
    kg("exp", "import", FILE, "--db", theirs.path)
    again, more = scripted.register(theirs, id="again"), freezing.extend(theirs, "tiny", [3])
    assert theirs.column("SELECT DISTINCT experiment FROM runs WHERE outcome IS NOT NULL") == ["tiny"]
    assert (again.precedents["post_hoc"], more.look) == ({"H1": ["tiny"]}, 2)
    for name in ("tiny", spec_file(task={"eval_items": 20, "train_items": 8})):
        assert "its results are someone else's" in kg("jobs", "submit", name, "--db", theirs.path).err


def test_an_imported_successor_supersedes_its_own_predecessor_and_not_one_of_the_same_id(db, theirs, kg, shared):
    scripted.finish(db, freezing.extend(db, "tiny", [3], "more").id)
    kg("exp", "share", "more", "more.kgx")
    snapshots.save(theirs, "sample", sample_graph(90))
    scripted.register(theirs)
    kg("exp", "import", "more.kgx", "--db", theirs.path)
    kg("exp", "import", FILE, "--as", "first", "--db", theirs.path)
    assert [summaries.show(theirs, name)["superseded_by"] for name in ("tiny", "first")] == [[], ["more"]]
    assert experiments.family(theirs, "more") == ["more", "first"]


def test_the_file_has_no_path_and_importing_runs_none_of_its_code(db, theirs, kg, tmp_path, spec_file, kg_process):
    graph = sample_graph()
    rows = [
        f"What does [{graph.nodes[h].name}] {r}?\t{graph.nodes[t].name}\tnone|{graph.nodes[t].name}"
        for h, r, t in graph.triples.tolist()
    ]
    Path("questions.tsv").write_text("\n".join(["question\tanswer\toptions", *rows]))
    Path("own.py").write_text(
        "import pathlib, torch\npathlib.Path('it-ran').touch()\n"
        "class Own(torch.nn.Module):\n    def __init__(self, setting): ...\n"
    )
    written = sample_spec(arms={"own": {"mechanism": f"{tmp_path}/own.py:Own"}, "base": {"mechanism": "none"}})
    path = spec_file(arms=written["arms"], hypotheses={"H1": {"arm": "own", "versus": "base"}})
    path.write_text(path.read_text().replace('kind = "two-hop"', 'kind = "file"\npath = "questions.tsv"'))
    scripted.finish(db, registration.register_named(db, str(path)).id)
    Path("it-ran").unlink()
    kg("exp", "share", "tiny", FILE)
    assert not any(tmp_path.name.encode() in data for data in members().values())
    imported = kg_process("exp", "import", FILE, "--head", chain.head(db)[1], "--db", theirs.path)
    assert (imported.code, "and all its results" in imported.err, Path("it-ran").exists()) == (0, True, False)
    kg("exp", "share", "tiny", FILE, "--force", "--keep-paths")
    assert str(tmp_path).encode() in members()["experiments.jsonl"]
    assert kg("exp", "import", FILE, "--db", theirs.path).err.startswith("tiny is here already")


def test_a_model_s_folder_is_found_again_by_its_hash(db, theirs, kg, tmp_path, monkeypatch, model_folder):
    folder = shutil.copytree(model_folder("llama"), tmp_path / "llama")
    inline.run(db, scripted.register(db, backbone={"model": str(folder)}, arms={"base": {"mechanism": "none"}}).id)
    ask = ["ask", "tiny", "base", QUESTION, "--json"]
    answer = kg(*ask).out
    assert f"also needs the model {folder}" in kg("exp", "share", "tiny", "colleague/tiny.kgx").err
    assert not any(tmp_path.name.encode() in data for data in members("colleague/tiny.kgx").values())
    monkeypatch.setenv("KG_DB", str(theirs.path))
    kg("exp", "import", "colleague/tiny.kgx")
    assert kg(*ask).out == answer  # in another database of the same user

    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "their-state"))
    assert "--model FOLDER" in kg(*ask).err
    copy = shutil.move(folder, tmp_path / "their-copy")
    assert "does not hold the very files" in kg("exp", "import", "colleague/tiny.kgx", "--model", "colleague").err
    assert kg("exp", "import", "colleague/tiny.kgx", "--model", copy).code == 0
    assert (kg(*ask).out, kg("exp", "verify").code) == (answer, 0)


@pytest.mark.parametrize(("dump", "name"), [("1.sql", "tiny"), ("1-trained/dump.sql", "trained")])
def test_an_experiment_of_format_1_is_shared_too(theirs, kg, tmp_path, dump, name):
    shutil.copytree(FORMATS / "1-trained", tmp_path, dirs_exist_ok=True)
    with closing(sqlite3.connect(tmp_path / "experiments.sqlite")) as old:
        old.executescript((FORMATS / dump).read_text(encoding="utf-8"))
    ours, bench = Workbench(), Workbench(theirs.path)
    head = ours.share(name, FILE, weights=name == "trained")["head"]
    bench.import_experiment(FILE)
    assert (record(theirs, name), bench.verify()["ok"]) == (record(ours.db, name), True)
    if name == "trained":
        question = json.loads(Path("reply.json").read_text())["question"]
        assert bench.load(name, "core", 1).ask(question) == ours.load(name, "core", 1).ask(question)
        assert bench.show(name)["spec"]["task"]["path"].startswith("…/")
        assert "--keep-paths" in kg("exp", "import", FILE, "--head", head, "--db", theirs.path).err
        ours.share(name, FILE, keep_paths=True, force=True)
    assert bench.import_experiment(FILE, head=head)["vouched"] == {"registration": True, "results": True}


def test_what_cannot_be_shared_is_refused(db, kg, shared):
    scripted.register(db, id="unfinished", seeds=[4, 5, 6])
    for arguments, cause in {
        ("unfinished", "a.kgx"): "has unfinished runs",
        ("tiny", FILE): "--force",
        ("tiny", db.path, "--force"): "is the database itself",
        ("tiny", "."): "not a regular file",
        ("tiny", "absent/a.kgx"): "does not exist",
    }.items():
        code, _, err = kg("exp", "share", *arguments)
        assert (code, cause in err) == (2, True)


def test_a_copy_of_an_imported_spec_is_about_the_sender_s_snapshot(theirs, kg, shared):
    snapshots.save(theirs, "sample", sample_graph(90))
    kg("exp", "import", FILE, "--db", theirs.path)
    path = Workbench(theirs.path).new("again", source="tiny")
    assert registration.register_named(theirs, str(path)).question_set == experiments.get(theirs, "tiny").question_set


def test_an_import_that_fills_the_disk_adds_no_record_and_gc_clears_what_it_staged(db, theirs, kg, monkeypatch):
    inline.run(db, scripted.register(db, arms={"pooled": {"mechanism": "pooled"}}).id)
    kg("exp", "share", "tiny", FILE)

    def append(db, kind, *key):
        if kind == "import":
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(weights, "LARGEST_KEPT_BYTES", 0)
        patch.setattr(chain, "append", append)
        assert "The disk is full" in kg("exp", "import", FILE, "--db", theirs.path).err
    assert (experiments.ids(theirs), theirs.rows("SELECT * FROM runs")) == ([], [])
    freed = Workbench(theirs.path).gc()
    assert [len(freed[key]) for key in ("snapshots", "question_sets", "files")] == [1, 1, 1]
    assert kg("exp", "import", FILE, "--db", theirs.path).code == kg("exp", "verify", "--db", theirs.path).code == 0
