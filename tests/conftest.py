import os
import signal
import subprocess
import sys
from typing import NamedTuple

import pytest
import tomli_w
import torch
from hypothesis import settings

from graphstore.storage import snapshots
from jobs.database import connect
from jobs.queueing import worker
from kg import cli
from tests.samples import sample_graph, sample_spec

# The tests run side by side, so each process, and each trainer that it starts, gets one thread.
os.environ["OMP_NUM_THREADS"] = "1"
torch.set_num_threads(1)
if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:  # Under nohup, the processes that tests start must still get it.
    signal.signal(signal.SIGHUP, lambda *_: None)
settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """No test finds a real database, or leaves files among the user's."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KG_DB", str(tmp_path / "experiments.sqlite"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("KG_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def db(tmp_path):
    """A database that holds the graph "sample". Any worker is stopped afterwards."""
    with connect(tmp_path / "experiments.sqlite", create=True) as db:
        snapshots.save(db, "sample", sample_graph())
        yield db
        worker.stop(db)


@pytest.fixture
def spec_file(tmp_path):
    def write(**overrides):
        written = sample_spec(**overrides)
        path = tmp_path / f"{written['id']}.toml"
        path.write_text(tomli_w.dumps(written))
        return path

    return write


class Ran(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def kg(capsys, monkeypatch):
    """Runs the command in this process, where torch is loaded already."""

    def run(*arguments):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["kg", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            cli.main()
        return Ran(ended.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def kg_process():
    """Runs the command as a shell script would."""

    def run(*arguments):
        command = [sys.executable, "-P", "-m", "kg", *map(str, arguments)]
        ended = subprocess.run(command, capture_output=True, text=True, timeout=600, check=False)
        return Ran(ended.returncode, ended.stdout, ended.stderr)

    return run
