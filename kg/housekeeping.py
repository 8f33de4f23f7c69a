"""The part of `Workbench` that shares, annotates and removes. Unlike the commands, these methods never ask first."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from graphstore.storage.database import Database
from jobs.ledger import notes
from jobs.removal import gc, graphs, pilots

if TYPE_CHECKING:
    from jobs.sharing.receiving import Received
    from jobs.sharing.sending import Shared


class Housekeeping:
    db: Database

    def share(
        self,
        experiment: str,
        file: str | Path,
        *,
        weights: bool = True,
        notes: bool = True,
        keep_paths: bool = False,
        force: bool = False,
    ) -> Shared:
        """As `kg exp share --json`."""
        from jobs.sharing import sending

        return sending.share(
            self.db,
            experiment,
            Path(file),
            replace=force,
            with_weights=weights,
            with_notes=notes,
            keep_paths=keep_paths,
        )

    def import_experiment(
        self, file: str | Path, new_id: str | None = None, *, head: str | None = None, models: Sequence[str | Path] = ()
    ) -> Received:
        """As `kg exp import --json`, with `new_id` for its `--as`."""
        from jobs.sharing import checking, receiving

        with checking.opened(Path(file), head) as checked:
            return receiving.store(self.db, checked, new_id, list(map(Path, models)))

    def note(self, experiment: str, text: str) -> int:
        """Add a dated note, and return its number. `show` and `experiments` return the notes."""
        return notes.add(self.db, experiment, text)

    def delete_note(self, experiment: str, number: int) -> None:
        notes.delete(self.db, experiment, number)

    def tag(self, experiment: str, *tags: str) -> list[str]:
        """Add tags, and return all that the experiment has."""
        return notes.tag(self.db, experiment, tags)

    def untag(self, experiment: str, *tags: str) -> list[str]:
        return notes.tag(self.db, experiment, removed=tags)

    def archive(self, *experiments: str) -> None:
        """Hide experiments from lists. They stay on record, and still count."""
        notes.archive(self.db, experiments)

    def unarchive(self, *experiments: str) -> None:
        notes.archive(self.db, experiments, archived=False)

    def remove(self, *pilot_ids: str) -> None:
        """Remove pilots for good. A registered experiment can only be archived."""
        pilots.remove(self.db, pilot_ids)

    def remove_graph(self, name: str) -> list[str]:
        """Remove a graph, and return the experiments and other graphs for which its snapshot stays."""
        return graphs.remove(self.db, name)

    def gc(self, *, dry_run: bool = False) -> gc.Garbage:
        """As `kg db gc --json`."""
        return gc.find(self.db) if dry_run else gc.collect(self.db)
