"""Options and arguments that many commands share, with their shell completion."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from graphstore.errors import InputError
from graphstore.storage.database import Database, locate, remember
from jobs.database import connect
from kg.output import show

Db = Annotated[
    Path | None,
    typer.Option("--db", help="The database. Default: $KG_DB, else the nearest experiments.sqlite.", metavar="FILE"),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]
Profile = Annotated[str | None, typer.Option(help="Apply the spec's [profiles.NAME], as the experiment ID.NAME.")]
Data = Annotated[
    Path | None,
    typer.Option(metavar="FOLDER", help="Where a published set is, for a spec that runs on one, such as metaqa-3hop."),
]

_before_the_command: Path | None = None


def _show_version(asked: bool) -> None:
    if asked:
        from kernel import provenance

        code = provenance.code_version()
        commit = f"commit {code['commit'][:12]}{' with changes' if code['dirty'] else ''}, " if code["commit"] else ""
        show(f"kg {code['version'] or 'of an unknown version'} ({commit}source {code['fingerprint']})")
        raise typer.Exit


Version = Annotated[bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Print kg's version.")]


def before_any_command(db: Db = None, version: Version = False) -> None:
    global _before_the_command
    _before_the_command = db


def database_path(given: Path | None) -> Path:
    """Return the database's path. --db works before the command as well as after it."""
    return locate(given or _before_the_command)


def database(given: Path | None, *, create: bool = False) -> Database:
    store = connect(database_path(given), create=create)
    remember(store.path)
    return store


def _offers(context: typer.Context, sql: str) -> list[tuple[str, str]]:
    """Return completions. A missing database gives none, since an error would land in the line being typed."""
    given = context.params.get("db") or context.find_root().params.get("db")
    with suppress(InputError), connect(locate(given)) as store:
        return [(str(word), note) for word, note in store.rows(sql)]
    return []


def complete_job(context: typer.Context) -> list[tuple[str, str]]:
    return _offers(context, "SELECT id, experiment || ', ' || state FROM jobs ORDER BY id DESC")


def complete_experiment(context: typer.Context) -> list[tuple[str, str]]:
    return _offers(context, "SELECT id, coalesce(json_extract(spec, '$.title'), '') FROM experiments ORDER BY id")


def complete_spec(context: typer.Context, incomplete: str) -> list[tuple[str, str]]:
    from kernel.specs import specfiles

    folder, slash, _ = incomplete.rpartition("/")
    paths = sorted(Path(folder + slash).expanduser().glob("[!.]*"))
    files = [f"{folder}{slash}{p.name}{'/' * p.is_dir()}" for p in paths if p.suffix == ".toml" or p.is_dir()]
    offers = dict.fromkeys(specfiles.builtin(), "built-in") | dict(complete_experiment(context))
    return [*offers.items(), *((file, "") for file in files)]


JobId = Annotated[int, typer.Argument(metavar="JOB", help="A job's id.", autocompletion=complete_job)]
ExperimentId = Annotated[
    str, typer.Argument(metavar="ID", help="A registered experiment.", autocompletion=complete_experiment)
]
ExperimentIds = Annotated[
    list[str], typer.Argument(metavar="ID...", help="Experiments or pilots.", autocompletion=complete_experiment)
]
SpecName = Annotated[
    str, typer.Argument(metavar="ID|FILE", help="A spec file or an experiment's id.", autocompletion=complete_spec)
]
SpecNames = Annotated[
    list[str], typer.Argument(metavar="ID|FILE...", help="Spec files or experiment ids.", autocompletion=complete_spec)
]
