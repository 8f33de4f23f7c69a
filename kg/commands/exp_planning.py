"""These `kg exp` commands come before freezing."""

import shlex
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from graphstore.errors import InputError
from graphstore.storage.database import Database
from jobs.ledger import registration
from jobs.ledger.experiments import Experiment
from jobs.planning import pilots
from jobs.queueing import queue, worker
from jobs.reports import summaries
from jobs.wording import metric_title
from kernel.metrics import MAIN
from kg import output, results, stages
from kg.options import Data, Db, Json, Profile, SpecName, database, database_path
from kg.waiting import follow

app = typer.Typer()
STARTING = "Loading torch"
RankedArm = Annotated[str | None, typer.Option(help="Rank by this arm. Default: the primary hypothesis's.")]


def seeds_in(text: str) -> list[int]:
    try:
        return [int(seed) for seed in text.split(",")]
    except ValueError:
        raise InputError(f"--seeds {text}: give whole numbers with commas between, such as 3,4.") from None


def show_registered(experiment: Experiment, as_json: bool) -> None:
    if as_json:
        output.show_json({key: getattr(experiment, key) for key in ("id", "hash", "snapshot", "split", "look")})
    else:
        output.show(experiment.id)


@app.command()
def new(
    spec_id: Annotated[str, typer.Argument(metavar="ID")],
    source: Annotated[
        str | None, typer.Option("--from", metavar="ID|FILE", help="A built-in spec, an experiment or a file to copy.")
    ] = None,
    graph: Annotated[str | None, typer.Option(metavar="NAME", help="The graph to ask about.")] = None,
    task: Annotated[str | None, typer.Option(metavar="KIND", help="Another kind of task, such as fact-qa.")] = None,
    questions: Annotated[
        Path | None, typer.Option(metavar="PATH", help="A file or folder of your own questions.")
    ] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="task.KEY=V", help="A key of [task]. Repeat for more.")
    ] = None,
    out: Annotated[Path | None, typer.Option("--out", "-o", metavar="FILE", help="Default: ID.toml.")] = None,
    data: Data = None,
    db: Db = None,
) -> None:
    """Write a commented spec, fitted to its graph."""
    path, keys = out or Path(f"{spec_id}.toml"), {}
    for key, values in pilots.grid_of(settings or []).items():
        if not key.startswith("task.") or key == "task.kind" or len(values) != 1:
            raise InputError(f"--set {key}: give one value for a key of [task], such as task.eval_items=200.")
        keys[key.removeprefix("task.")] = values[0]
    with database(db, create=bool(data)) if graph or data or database_path(db).exists() else nullcontext() as store:
        with stages.shown() as begin:
            begin(STARTING)
            from jobs.planning import drafts
        with stages.shown() as begin:  # anew, since the user's own code may need their consent first
            drafts.write(
                store,
                spec_id,
                path,
                output.say,
                source=source,
                graph=graph,
                kind=task,
                questions=questions,
                task=keys,
                data=data,
                begin=begin,
            )
    output.show(path)
    output.say(f"Next: `kg exp check {shlex.quote(str(path))}`.")


@app.command()
def check(spec: SpecName, profile: Profile = None, data: Data = None, db: Db = None, as_json: Json = False) -> None:
    """Validate a spec, and show its questions, cost and power."""
    with database(db, create=bool(data)) as store:
        written = registration.written_as(store, spec, profile, data)
        with stages.shown() as begin:
            begin(STARTING)
            from jobs.planning import checks
        with stages.shown() as begin:  # anew, since the user's own code may need their consent first
            found = checks.check(store, written, begin)
    (output.show_json if as_json else results.show_check)(found)


@app.command()
def pilot(
    spec: SpecName,
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="KEY=V,V", help="Values to try: train.learning_rate=1e-3,3e-3. Repeat for a grid."
        ),
    ] = None,
    seeds: Annotated[str | None, typer.Option(metavar="S,S", help="In place of the spec's. One is enough.")] = None,
    inline: Annotated[bool, typer.Option("--inline", help="Run in this process, so that a debugger works.")] = False,
    detach: Annotated[bool, typer.Option("--detach", help="Queue the pilots, print their ids and return.")] = False,
    profile: Profile = None,
    data: Data = None,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Try a spec on the dev split, with no verdict."""
    if inline and detach:
        raise InputError("--inline runs here, and --detach in the background. Choose one.")
    grid, chosen = pilots.grid_of(settings or []), None if seeds is None else seeds_in(seeds)
    with database(db, create=bool(data)) as store:
        written = registration.written_as(store, spec, profile, data)
        ids = [each.id for each in pilots.start(store, written, grid, chosen, registration.folder_of(spec))]
        if inline:
            done = [_run_inline(store, each) for each in ids]
        else:
            jobs = [queue.submit(store, each) for each in ids]
            worker.start(store)
            if detach:
                output.show_json(ids) if as_json else output.show("\n".join(ids))
                return
            done = [follow(store, job.id) for job in jobs]
        shown = [summaries.show(store, each) for each in ids]
        if as_json:
            output.show_json(shown)
        elif len(ids) == 1:
            results.show_experiment(shown[0])
        else:
            results.show_ranking(pilots.ranking(store, written["id"]))
            output.say(f"`kg exp promote {written['id']}` registers the best.")
    if not all(done):
        raise typer.Exit(1)


def _run_inline(store: Database, pilot_id: str) -> bool:
    from jobs.queueing import inline
    from kernel.orders import Event, Metrics, Progress

    said = None

    def observe(event: Event) -> None:
        """Print plain lines, since a progress bar would draw over a debugger's prompt."""
        nonlocal said
        if isinstance(event, Progress) and event.activity != said:
            output.say(f"{pilot_id}: {(said := event.activity)}")
        elif isinstance(event, Metrics) and event.names == [f"dev/{MAIN}"]:
            by_run = " ".join(f"{values[0][0]:.3f}" for values in event.values)
            output.say(f"{pilot_id}: step {event.first_step}, dev {metric_title(MAIN)} by run {by_run}")

    return follow(store, inline.run(store, pilot_id, observe).id)


@app.command("pilots")
def pilots_(
    spec_id: Annotated[str, typer.Argument(metavar="ID", help="The id in the piloted spec.")],
    arm: RankedArm = None,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Rank a spec's pilots by their dev score."""
    with database(db) as store:
        rows = pilots.ranking(store, spec_id, arm)
    (output.show_json if as_json else results.show_ranking)(rows)


@app.command()
def promote(
    name: Annotated[str, typer.Argument(metavar="ID|PILOT", help="A spec's id, for its best pilot, or one pilot's.")],
    new_id: Annotated[str | None, typer.Option("--id", help="The experiment's id. Default: the spec's.")] = None,
    arm: RankedArm = None,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Register the best pilot for the test split, and print the id."""
    with database(db) as store:
        experiment, pilot_id = pilots.promote(store, name, new_id, arm)
        for notice in registration.newer(store, experiment):
            output.say(notice)
    show_registered(experiment, as_json)
    output.say(f"It has the settings of {pilot_id}. Run it with `kg jobs submit {experiment.id}`.")
