import pytest

from graphstore.builders import build_canonical
from tests.graphstore.builders.fake_machine import write_machine


@pytest.fixture
def root(tmp_path):
    return write_machine(tmp_path / "root")


@pytest.fixture(scope="session")
def canonical(tmp_path_factory):
    """The canonical graph of the fake machine."""
    return build_canonical(write_machine(tmp_path_factory.mktemp("root"))).graph
