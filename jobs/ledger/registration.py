"""From a spec file or an id to a registered experiment. One that is registered already loads no torch."""

from pathlib import Path

from graphstore.errors import InputError, suggestion
from graphstore.storage import snapshots
from graphstore.storage.database import Database
from jobs.ledger import experiments
from jobs.ledger.experiments import Experiment
from kernel.specs import ownfiles, specfiles
from kernel.specs.versions import without_places

COMMIT_DIGITS = 40  # of a hub revision, unlike a folder's hash


def is_file(name: str) -> bool:
    return name.endswith(".toml") or "/" in name or Path(name).is_file()


def folder_of(name: str) -> Path:
    """Return the folder that a spec's own files are relative to. For an id, it is the current one."""
    return Path(name).parent if is_file(name) else Path()


def written_as(
    db: Database | None, name: str, profile: str | None = None, data: Path | None = None
) -> specfiles.Written:
    """Return the spec that a file, a registered id or a built-in id stands for. `data` holds its published set."""
    builtin = specfiles.builtin()
    if not is_file(name) and db and (experiment := experiments.find(db, f"{name}.{profile}" if profile else name)):
        return ownfiles.without_sources(experiment.written)
    if path := Path(name) if is_file(name) else builtin.get(name):
        written = specfiles.read(path, profile, data)
        if wanted := specfiles.data_folder(path, profile):
            _import_graph(db, written, wanted, data)
        return written
    known = [*(experiments.ids(db) if db else ()), *builtin]
    if name in known:
        raise InputError(f"{name}.{profile} is not registered. Give its spec file along with --profile.")
    raise InputError(f"{name!r} is neither a spec file nor an experiment. {suggestion(name, known)}")


def _import_graph(
    db: Database | None, written: specfiles.Written, wanted: specfiles.DataFolder, data: Path | None
) -> None:
    """Import a published set's graph, unless the database has one of that name."""
    name, has_files = str(written.get("graph")), "path" in written.get("task", ())
    is_known = db is None or name in snapshots.names(db)
    if data is None and (has_files or not is_known):
        raise InputError(f"{written.get('id')} needs --data FOLDER: {wanted.about}")
    if data and not (data / wanted.graph).exists():
        raise InputError(f"{data} has no {wanted.graph}. --data must name {wanted.about}")
    if db and data and not is_known:
        from graphstore.files import importing, storing

        storing.store(db, name, importing.read_graph([data / wanted.graph]))


def register_named(db: Database, name: str, profile: str | None = None, data: Path | None = None) -> Experiment:
    """Return the experiment that a spec file, a registered id or a built-in id stands for, registered if need be."""
    if not is_file(name) and (experiment := experiments.find(db, f"{name}.{profile}" if profile else name)):
        return experiment
    return register(db, written_as(db, name, profile, data))


def register(db: Database, written: specfiles.Written) -> Experiment:
    """A spec that is unchanged as written keeps its frozen snapshot, revisions and defaults."""
    existing = experiments.find(db, str(written.get("id")))
    if existing and _comparable(existing.written) == _comparable(written):
        return existing
    from jobs.ledger import freezing

    return freezing.register(db, written)


def _comparable(written: specfiles.Written) -> specfiles.Written:
    return without_places(ownfiles.without_sources(written))


def newer_snapshot(db: Database, experiment: Experiment) -> str | None:
    """Return the hash that the experiment's graph has now, if that is not the one that it froze."""
    newest = snapshots.names(db).get(experiment.spec["graph"])
    return None if newest == experiment.snapshot or experiment.spec["traits"]["makes_graph"] else newest


def newer(db: Database, experiment: Experiment) -> list[str]:
    """Return a notice for each frozen input that this machine has a newer version of."""
    name, notices = experiment.spec["graph"], []
    if newest := newer_snapshot(db, experiment):
        notices.append(
            f"{experiment.id} keeps its frozen snapshot of {name} ({experiment.snapshot[:12]}). That graph has a newer "
            f"snapshot ({newest[:12]}): to use it, give the spec a new id."
        )
    for part in ("backbone", "features"):
        model, revision = experiment.spec[part]["model"], experiment.spec[part]["revision"]
        if len(revision) == COMMIT_DIGITS and "revision" not in experiment.written.get(part, {}):
            from huggingface_hub import try_to_load_from_cache

            config = try_to_load_from_cache(model, "config.json")
            if isinstance(config, str) and (latest := Path(config).parent.name) != revision:
                notices.append(
                    f"{experiment.id} keeps its frozen revision of {model} ({revision[:12]}). "
                    f"There is a newer one ({latest[:12]}): to use it, give the spec a new id."
                )
    return notices
