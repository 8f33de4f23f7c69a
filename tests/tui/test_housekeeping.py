import threading
from pathlib import Path

import pytest

from graphstore.storage import snapshots
from jobs.database import connect
from jobs.ledger import experiments, notes
from jobs.planning import pilots
from jobs.removal import pilots as removal
from jobs.reports import summaries
from jobs.sharing import sending
from tests import scripted
from tests.samples import sample_graph, sample_spec
from tui import drafts
from tui.store import Store


@pytest.fixture(autouse=True)
def no_child(monkeypatch):
    monkeypatch.setattr(Store, "call_in_child", Store.call)


async def test_notes_and_tags_are_added_shown_and_filtered_by(db, finished, opened):
    scripted.register(db, id="other", seeds=[4, 5, 6])
    async with opened((100, 50)) as user:
        await user.press("down", "n", *"[b]odd", "enter")
        await user.sees(": [b]odd")
        await user.press("g", *"v1 v2", "enter")
        await user.sees("#v1 #v2 ✎ A small study", "Tags: v1, v2")
        await user.press("g", "end", "backspace", "backspace", "enter")
        await user.sees("#v1 ✎")
        await user.press("slash", *"#v1", "enter")
        await user.sees("tiny", but_not=["other registered"])
        await user.press("N")
        await user.sees("Delete which note?")
        await user.press("enter", "y")
        await user.until(lambda: not notes.of(db, "tiny")["notes"])


async def test_an_experiment_is_archived_and_brought_back_but_never_removed(db, finished, opened):
    async with opened() as user:
        await user.press("d")
        await user.sees("must stay on record")
        user.app.clear_notifications()
        await user.press("a", "y")
        await user.sees("1 archived experiment is hidden", but_not=["A small study"])
        await user.press("A", "home")
        await user.sees("archived A small study")
        await user.press("a")
        await user.until(lambda: not notes.of(db, "tiny")["archived_at"])


async def test_a_pilot_and_its_graph_are_removed_and_their_space_given_back(db, opened):
    scripted.finish(db, pilots.start(db, sample_spec())[0].id)
    async with opened() as user:
        await user.press("d")
        await user.sees("Remove tiny.pilot-1?")
        await user.press("y")
        await user.sees("Removed tiny.pilot-1")
        await user.until(lambda: user.app.experiment is None)
        await user.press("5", "d")
        await user.sees("Remove which graph?")
        await user.press("enter")
        await user.sees("goes with it")
        await user.press("y")
        await user.sees("Removed sample")  # Its name goes first, and its snapshot after.
        await user.sees("There is no graph yet")
        await user.press("1", "C")
        await user.sees("This deletes 1 unused question set")
        await user.press("y")
        await user.sees("The database went from")
    assert not db.row("SELECT 1 FROM questions")


async def test_a_listing_from_before_a_removal_does_not_choose_the_removed_pilot_again(db, opened, monkeypatch):
    pilot = pilots.start(db, sample_spec())[0].id
    listing, read, released = summaries.listing, threading.Event(), threading.Event()

    def late(db):
        rows = listing(db)
        read.set()
        released.wait(180)
        return rows

    async with opened() as user:
        await user.until(lambda: user.app.watcher.experiments == [pilot])
        await user.settles()
        monkeypatch.setattr(summaries, "listing", late)
        user.app.reload_page()
        await user.until(read.is_set)
        removal.remove(db, [pilot])
        await user.until(lambda: user.app.experiment is None)
        released.set()
        await user.settles()
        assert (user.app.experiment, pilot in user.app.page.listed) == (None, False)


async def test_an_experiment_is_shared_and_another_of_the_same_id_imported(db, finished, opened, tmp_path):
    with connect(tmp_path / "theirs.sqlite", create=True) as theirs:
        snapshots.save(theirs, "sample", sample_graph(90))
        scripted.finish(theirs, scripted.register(theirs).id)
        sending.share(theirs, "tiny", Path("t.kgx"))
    async with opened((100, 40)) as user:
        await user.press("x", "enter")
        await user.sees("holds tiny")
        await user.press("i", *"t.kgx", "enter")
        await user.sees("The id tiny is taken")
        await user.press(*"hers", "enter")
        await user.sees("Imported hers", "imported 20")
    assert (experiments.ids(db), Path("tiny.kgx").is_file()) == (["tiny", "hers"], True)


async def test_a_new_spec_is_written_for_the_chosen_task_and_checked(db, opened, monkeypatch):
    monkeypatch.setattr(drafts, "_open_editor", lambda app, path: None)
    async with opened() as user:
        await user.press("c", *"mine", "enter")
        await user.sees("Which task?")
        user.app.screen.dismiss("evidence-toy")
        await user.sees("mine is valid")
    assert 'kind = "evidence-toy"' in Path("mine.toml").read_text()
