import pytest

from jobs.database import connect
from tests.kernel.conftest import model_folder  # noqa: F401


@pytest.fixture
def theirs(tmp_path):
    """A colleague's database, in a folder of its own."""
    (tmp_path / "colleague").mkdir()
    with connect(tmp_path / "colleague" / "experiments.sqlite", create=True) as db:
        yield db


@pytest.fixture
def contents():
    """Returns every row of a database, to show that a refusal has changed none."""
    return lambda db: list(db.connection.iterdump())
