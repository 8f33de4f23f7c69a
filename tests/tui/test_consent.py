import shutil
from pathlib import Path

from jobs.ledger import registration
from jobs.queueing import queue
from kernel import consent
from tests.usercode.sources import WALKER


async def test_someone_elses_code_is_shown_and_is_submitted_only_after_a_yes(db, opened, spec_file):
    Path("theirs.py").write_text("# [bold]as written[/]" + WALKER)
    registration.register_named(db, str(spec_file(arms={"x": {"system": "theirs.py:build"}}, seeds=[0])))
    shutil.rmtree(consent.folder())
    async with opened() as user:
        await user.press("s")
        await user.sees("Allow this from now on?", "run the Python code in theirs.py", "# [bold]as written[/]")
        await user.press("enter", "n")
        await user.sees("needs your consent")
        assert (queue.listing(db), consent.given()) == ([], [])
        await user.press("s")
        await user.sees("Allow this from now on?")
        await user.press("y")
        await user.sees("tiny is job 1")
        await user.until(lambda: queue.get(db, 1).state == "done")
        user.app.clear_notifications()
        await user.press("3")
        await user.sees("1.000")
        await user.press("b")
        await user.sees("theirs.py:build", "What it saw depends on")
