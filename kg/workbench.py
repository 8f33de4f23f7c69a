"""The Python API: a thin layer, like the command, on the same functions."""

import warnings
from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from graphstore.errors import InputError
from graphstore.storage import snapshots
from graphstore.storage.database import locate
from jobs.database import connect
from jobs.ledger import curves, registration, trust
from jobs.planning import pilots
from jobs.planning.pilots import Grid
from jobs.queueing import queue, worker
from jobs.reports import comparisons, cross_table, exports, summaries
from jobs.reports.comparisons import Comparison
from jobs.reports.summary_types import Check, ExperimentSummary, ListedExperiment, RankedPilot
from jobs.sharing import run_folders
from jobs.sharing.run_folders import attach as attach
from kernel import consent
from kernel.consent import ConsentError as ConsentError
from kernel.specs import ownfiles
from kernel.specs.specfiles import Written
from kg.housekeeping import Housekeeping

if TYPE_CHECKING:
    from jobs.ledger.verification import Verification
    from kernel.systems.system import TrainedRun

SpecLike = str | Path | Written  # a file, an id, or the tables of a spec as a dict
Folder = str | Path | None  # where a published set is, for a spec that runs on one


def _closing_the_file(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def call(self: Workbench, *arguments: Any, **keywords: Any) -> Any:
        with self.db:
            return method(self, *arguments, **keywords)

    return call


class Workbench(Housekeeping):
    def __init__(self, path: str | Path | None = None, *, create: bool = False) -> None:
        """Open a database, found the way that the command finds it. With `create`, a missing one is made."""
        found = locate(Path(path) if path else None)
        if not create and not found.exists():
            raise InputError(f"There is no database at {found}. Name yours, or make one with create=True.")
        self.db = connect(found, create=create)
        self.db.close()

    def import_graph(self, data: object, name: str, *, dry_run: bool = False, **options: Any) -> dict[str, Any]:
        """Import a path, a networkx graph, a data frame, or a list of these, and return `kg graph import --json`.

        The options are the command's, as in `relation_from="verb"` or `columns=["head", "tail", "relation"]`.
        """
        from graphstore.files import storing
        from graphstore.files.importing import read_graph
        from graphstore.files.options import from_keywords

        snapshots.check_name(name)
        given = data if isinstance(data, list | tuple) else [data]
        imported = read_graph([Path(each) if isinstance(each, str) else each for each in given], from_keywords(options))
        if not dry_run:
            storing.store(self.db, name, imported)
        return storing.report(name, imported, stored=not dry_run)

    def experiments(self, tags: Sequence[str] = (), *, archived: bool = False) -> list[ListedExperiment]:
        """As `kg exp list --json`, with `archived` for its `--all`."""
        return summaries.chosen(
            summaries.listing(self.db), [tags] if isinstance(tags, str) else tags, archived=archived
        )[0]

    def show(self, experiment: str) -> ExperimentSummary:
        """As `kg exp show --json`."""
        return summaries.show(self.db, experiment)

    def curves(self, run: int) -> dict[str, list[tuple[int, float]]]:
        """A run's (step, value) pairs by metric. Its id is in `show`."""
        return {name: curves.read(self.db, run, name) for name in curves.names(self.db, run)}

    def rows(self, experiment: str, what: str = "metrics") -> list[dict[str, Any]]:
        """As `kg exp export --what`, ready for `pandas.DataFrame`."""
        return list(exports.tidy(self.db, experiment, what))

    def diff(self, first: str, second: str) -> Comparison:
        """As `kg exp diff --json`."""
        return comparisons.compare(self.db, first, second)

    def table(
        self,
        experiments: Sequence[str],
        by: cross_table.Axis | None = None,
        metric: str | None = None,
        arms: Sequence[str] = (),
        out: str | Path | None = None,
    ) -> cross_table.CrossTable:
        """Return what `kg exp table --json` prints, and also write any `out` in the format that its name says."""
        found = cross_table.build(self.db, experiments, by, metric, arms)
        if out:
            exports.save_cross_table(self.db, found, Path(out))
        return found

    def report(self, experiment: str, *, html: bool = False) -> str:
        """As `kg exp report`."""
        from jobs.reports import report

        return report.write(self.db, experiment, "html" if html else "markdown")

    def verify(self, head: str | None = None) -> Verification:
        """As `kg exp verify --json`."""
        from jobs.ledger import verification

        return verification.verify(self.db, head)

    def new(
        self,
        spec_id: str,
        *,
        source: str | Path | None = None,
        graph: str | None = None,
        task: str | None = None,
        questions: str | Path | None = None,
        out: str | Path | None = None,
        data: Folder = None,
        **task_keys: Any,
    ) -> Path:
        """As `kg exp new`, with `source` for its `--from`. What was changed to fit the graph is given as warnings."""
        from jobs.planning import drafts

        path = Path(out or f"{spec_id}.toml")
        drafts.write(
            self.db,
            spec_id,
            path,
            warnings.warn,
            source=str(source) if source else None,
            graph=graph,
            kind=task,
            questions=Path(questions) if questions else None,
            task=task_keys,
            data=Path(data) if data else None,
        )
        return path

    def check(self, spec: SpecLike, profile: str | None = None, data: Folder = None) -> Check:
        """As `kg exp check --json`."""
        from jobs.planning import checks

        return checks.check(self.db, self._written(spec, profile, data))

    def pilot(self, spec: SpecLike, grid: Grid | None = None, seeds: list[int] | None = None) -> list[queue.Job]:
        """Queue a pilot for each point of a grid such as {"train.learning_rate": [1e-3, 3e-3]}."""
        folder = Path() if isinstance(spec, dict) else registration.folder_of(str(spec))
        return [self.submit(each.id) for each in pilots.start(self.db, self._written(spec), grid, seeds, folder)]

    def pilots(self, spec_id: str, arm: str | None = None) -> list[RankedPilot]:
        """As `kg exp pilots --json`."""
        return pilots.ranking(self.db, spec_id, arm)

    def promote(self, name: str, new_id: str | None = None) -> str:
        """As `kg exp promote`. Returns the experiment's id."""
        return pilots.promote(self.db, name, new_id)[0].id

    def register(self, spec: SpecLike, profile: str | None = None, data: Folder = None) -> str:
        """Freeze a spec, unless it is registered already. Returns its id."""
        if isinstance(spec, dict):
            return registration.register(self.db, self._written(spec, profile)).id
        return registration.register_named(self.db, str(spec), profile, Path(data) if data else None).id

    def extend(self, experiment: str, seeds: list[int], new_id: str | None = None) -> str:
        """As `kg exp extend`. Returns the successor's id."""
        from jobs.ledger import freezing

        return freezing.extend(self.db, experiment, seeds, new_id).id

    def submit(
        self, spec: SpecLike, profile: str | None = None, data: Folder = None, *, notify: str | None = None
    ) -> queue.Job:
        """Register a spec if need be, queue it, and see that a worker is running. `notify` is as `--notify`."""
        job = queue.submit(self.db, self.register(spec, profile, data), notify=notify)
        if job.state in queue.OPEN:
            worker.start(self.db)
        return job

    def wait(self, job: int) -> queue.Job:
        """Returns when the job is done, failed or cancelled."""
        *_, last = queue.watch(self.db, job)
        return last

    def load(self, experiment: str, arm: str, seed: int | None = None, graph: str | None = None) -> TrainedRun:
        """A finished run, whose `ask(question)` is as `kg ask --json`. The command's notices are given as warnings."""
        from jobs.ledger import trained

        run = trained.load(self.db, experiment, arm, seed, graph=graph)
        for notice in run.notices:
            warnings.warn(notice, stacklevel=3)
        return run

    def export_weights(
        self, experiment: str, folder: Folder = None, arm: str | None = None, seed: int | None = None
    ) -> Path:
        """As `kg exp export --what weights`. Returns the folder, which `kg.attach` takes."""
        return run_folders.export(self.db, experiment, Path(folder) if folder else None, arm, seed)[0].parent

    def to_trust(self, name: str) -> list[consent.Request]:
        """Return what an experiment or a hash still needs consent for. Each has a `hash`, a `title` and a `text`."""
        return consent.missing(trust.named(name, lambda: self.db))

    def trust(self, name: str) -> None:
        """As `kg trust add`."""
        consent.grant(self.to_trust(name))

    def _written(self, spec: SpecLike, profile: str | None = None, data: Folder = None) -> Written:
        if not isinstance(spec, dict):
            return registration.written_as(self.db, str(spec), profile, Path(data) if data else None)
        if profile:
            raise InputError("A profile belongs to a spec file. Change the dict itself.")
        return ownfiles.read(spec, Path())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.db.close()


# Each call closes the file after it, so that the file can be moved or replaced while a notebook sits idle.
for _name, _method in [*vars(Housekeeping).items(), *vars(Workbench).items()]:
    if not _name.startswith("_"):
        setattr(Workbench, _name, _closing_the_file(_method))
