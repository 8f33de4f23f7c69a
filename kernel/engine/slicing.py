"""A pack's last checkpoint, cut down to some of its runs."""

from collections.abc import Sequence
from pathlib import Path

from kernel.engine.retriever_training import PREFIX
from kernel.training import checkpoints

OF_EACH_RUN = ("weights", "mean", "square", "count", "skipped", "streak", "scale")  # These have a row for each run.


def of_rows(checkpoint: Path, rows: Sequence[int], pack: int, folder: Path) -> Path:
    """Write the checkpoint that a pack of only these rows would have."""
    kept = {}
    for name, tensor in checkpoints.load(checkpoint).items():
        row, _, rest = name.removeprefix(PREFIX).partition("/")
        if not name.startswith(PREFIX):
            kept[name] = tensor[list(rows)] if name in OF_EACH_RUN else tensor
        elif int(row) in rows:
            kept[f"{PREFIX}{rows.index(int(row))}/{rest}"] = tensor
    return checkpoints.write(folder, pack, kept)
