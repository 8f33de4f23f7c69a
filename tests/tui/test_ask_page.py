import shutil
from pathlib import Path

import psutil
import pytest

from graphstore.storage import snapshots
from jobs.ledger import registration
from jobs.queueing import inline
from kernel import consent
from tests.asking.conftest import bench, later_graph, trained_core  # noqa: F401
from tests.usercode.sources import WALKER


def children():
    return [each for each in psutil.Process().children() if "tui.child" in each.cmdline()]


@pytest.mark.usefixtures("bench")
async def test_one_child_answers_each_question_and_the_path_is_drawn(opened, db):
    async with opened((100, 30)) as user:
        await user.press("6")
        await user.sees("tiny · core at seed 0")
        await user.press(*'"otter" eats what?', "enter")
        await user.sees("3 answers", "heron debated", "otter ──", "★")
        [child] = children()
        await user.click("debated")
        await user.sees("? eats", "heron ★", "against: Seen only once", "A [b]note")
        snapshots.save(db, "sample", later_graph())
        await user.sees("sample has a newer snapshot")
        await user.press("g", "down", "enter")
        await user.sees("1 answer", "salmon ★", but_not=["newer snapshot"])
        await user.press("slash", *"otetr eats what?", "enter")
        await user.sees("No answer.", "Did you mean 'otter'?", but_not=["★"])
        assert children() == [child]
    assert not children()


@pytest.mark.usefixtures("bench")
async def test_a_runs_weights_are_exported_from_the_list(opened):
    async with opened() as user:
        await user.press("w")
        await user.sees("which run's weights?", "│ core 0", but_not=["│ base 0"])
        await user.press("enter")
        await user.sees("the whole graph", "tiny-core-seed0")
        await user.press("enter")
        await user.sees("Wrote tiny-core-seed0")
    assert Path("tiny-core-seed0/weights.safetensors").is_file()


async def test_someone_elses_code_answers_only_after_a_yes(db, opened, spec_file):
    Path("theirs.py").write_text(f'open("imported", "w").close(){WALKER}')
    inline.run(
        db, registration.register_named(db, str(spec_file(arms={"x": {"system": "theirs.py:build"}}, seeds=[0]))).id
    )
    shutil.rmtree(consent.folder())
    Path("imported").unlink()
    async with opened() as user:
        await user.press("6")
        await user.sees("x at seed 0")
        await user.press(*'"nobody" eats?', "enter")
        await user.sees("Allow this from now on?")
        await user.press("n")
        await user.sees("needs your consent", but_not=["Loading"])
        assert not Path("imported").exists()
        await user.press("enter")
        await user.sees("Allow this from now on?")
        await user.press("y")
        await user.sees("No answer.")
        assert Path("imported").exists()
