import os

import pytest

from graphstore.errors import InputError
from graphstore.storage import disk


def test_a_write_that_fails_leaves_the_old_file_and_nothing_else(tmp_path):
    def pieces():
        yield b"half"
        raise KeyboardInterrupt

    (folder := tmp_path / "out").mkdir()
    (path := folder / "results.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        disk.write_whole(path, pieces())
    assert [(file.name, file.read_text()) for file in folder.iterdir()] == [("results.csv", "old")]


def test_a_link_is_written_through_and_a_pipe_is_left_alone(tmp_path):
    (link := tmp_path / "link").symlink_to(tmp_path / "target")
    disk.write_whole(link, [b"new"])
    assert (link.is_symlink(), (tmp_path / "target").read_text()) == (True, "new")
    os.mkfifo(pipe := tmp_path / "pipe")
    with pytest.raises(InputError, match="not a regular file"):
        disk.write_whole(pipe, [b"new"])
    assert pipe.is_fifo()
