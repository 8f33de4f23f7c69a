"""A pilot tries a spec on the dev split. It gets no verdict, and never scores a test question."""

import math
import tomllib
from collections.abc import Mapping, Sequence
from itertools import count, product
from pathlib import Path
from typing import Any

from graphstore.errors import InputError, suggestion
from graphstore.hashing import canonical_json
from graphstore.storage import staging
from graphstore.storage.database import Database
from jobs.ledger import experiments
from jobs.ledger.experiments import Experiment
from jobs.reports import summaries
from jobs.reports.summary_types import ExperimentSummary, RankedPilot
from kernel import consent, metrics
from kernel.metrics import MAIN
from kernel.specs import ownfiles
from kernel.specs.specfiles import Written, merged
from kernel.specs.stored import StoredSpec

MOST_PILOTS = 100  # in one grid
Grid = Mapping[str, Sequence[Any]]  # values to try, by dotted key


def grid_of(settings: Sequence[str]) -> Grid:
    """Read settings such as "train.learning_rate=1e-3,3e-3". Values are TOML, but bare words need no quotes."""
    grid = {}
    for setting in settings:
        key, _, values = (part.strip() for part in setting.partition("="))
        if not values:
            raise InputError(f"--set {setting}: write KEY=VALUE,VALUE, such as train.learning_rate=1e-3,3e-3.")
        if key in grid:
            raise InputError(f"--set names {key} twice. List its values once, with commas between.")
        try:
            grid[key] = tomllib.loads(f"values = [{values}]")["values"]
        except tomllib.TOMLDecodeError:
            grid[key] = [_value(word.strip()) for word in values.split(",")]
    return grid


def _value(word: str) -> Any:
    try:
        return tomllib.loads(f"value = {word}")["value"]
    except tomllib.TOMLDecodeError:
        return word


def _with(written: Written, key: str, value: Any, folder: Path) -> Written:
    """Set one key. A file that the value names is read now, whatever the spec held under that name."""
    try:
        override = table = tomllib.loads(f"{key} = 0")
    except tomllib.TOMLDecodeError:
        raise InputError(f"{key!r} is not a key of a spec. Write it with dots, as in train.learning_rate.") from None
    if "id" in override:
        raise InputError("A pilot keeps its spec's id. Set another key.")
    if "code" in override:
        raise InputError("The key `code` is filled in from your files. Set the key that names one of them.")
    for section in ("arms", "hypotheses"):
        if isinstance(override.get(section), dict) and isinstance(known := written.get(section), dict):
            for name in override[section].keys() - known.keys():
                raise InputError(f"{key}: the spec has no {section}.{name}. {suggestion(name, known)}")
    while isinstance(table[last := next(iter(table))], dict):
        table = table[last]
    table[last] = value
    return ownfiles.read_again(merged(written, override), ownfiles.named_files(override), folder)


@staging.stages
def start(
    db: Database, written: Written, grid: Grid | None = None, seeds: list[int] | None = None, folder: Path = Path()
) -> list[Experiment]:
    """Store a new pilot for each point of the grid, named ID.pilot-N. If any point is invalid, none is stored.

    A repeat is a new pilot too, since the code may have changed. If it has not, its runs are reused. Files that
    the grid names are relative to `folder`, which is the spec's.
    """
    from jobs.ledger import freezing
    from kernel import resolution

    grid = grid or {}
    if not 0 < (size := math.prod(map(len, grid.values()))) <= MOST_PILOTS:
        raise InputError(f"That grid makes {size:,} pilots, and it must make from 1 to {MOST_PILOTS}.")
    planned, questions = [], {}
    for values in product(*grid.values()):
        varied, own = dict(zip(grid, values, strict=True)), written
        for key, value in varied.items():
            own = _with(own, key, value, folder)
        # Only a verdict needs three seeds.
        spec = resolution.resolve({key: value for key, value in own.items() if key != "seeds"})
        spec = freezing.amended(spec, seeds=seeds or own.get("seeds", spec.seeds), supersedes="")
        if (asked := canonical_json([spec.graph, spec.task])) not in questions:
            graph = freezing.graph_for(db, spec)
            questions[asked] = graph, freezing.questions_for(spec, graph)
        else:
            freezing.check_fit(spec, *questions[asked])
        planned.append((own, spec, questions[asked][0].hash, asked, varied))
    consent.require(each for _, spec, *_ in planned for each in ownfiles.requests(spec.model_dump()))
    saved = {asked: freezing.store(db, *each) for asked, each in questions.items()}
    pilots = []
    for own, spec, snapshot, asked, varied in planned:
        with db.write():  # so that two terminals never take one number
            taken = experiments.used_ids(db)
            free = next(name for number in count(1) if (name := f"{spec.id[:85]}.pilot-{number}") not in taken)
            spec = freezing.amended(spec, id=free)
            pilots.append(freezing.freeze(db, own, spec, snapshot, saved[asked], pilot=True, varied=varied))
    return pilots


def ranking(db: Database, spec_id: str, arm: str | None = None) -> list[RankedPilot]:
    """Rank a spec's pilots, the best first, by the primary hypothesis's metric on its arm.

    That is the arm's own score, and not its lead over a control, which settings that spoil the control would win.
    Those that are unfinished, diverged, or on other questions than the newest come last, with no rank.
    """
    query = "SELECT id FROM experiments WHERE pilot AND json_extract(written, '$.id') = ? ORDER BY rowid"
    pilots = [summaries.show(db, each) for each in db.column(query, [spec_id])]
    if not pilots:
        known = db.column("SELECT DISTINCT json_extract(written, '$.id') FROM experiments WHERE pilot")
        raise InputError(f"{spec_id!r} has no pilots. {suggestion(spec_id, known)} `kg exp pilot FILE` runs one.")
    newest = pilots[-1]
    compared = [h for h in newest["spec"]["hypotheses"].values() if h["versus"]]
    primary = min(compared, key=lambda h: not h["primary"], default=None)
    arm = arm or (primary["arm"] if primary else _first_trained(newest["spec"]))
    metric = primary["metric"] if primary else MAIN
    if arm not in newest["arms"]:
        raise InputError(f"{newest['id']} has no arm {arm!r}. {suggestion(arm, newest['arms'])}")
    rows = [_unranked(pilot, arm, metric, newest["question_set"]) for pilot in pilots]
    sound = [(r["mean"], r) for r in rows if r["state"] == "done" and r["comparable"] and r["mean"] is not None]
    sound.sort(key=lambda pair: pair[0], reverse=metrics.of(newest["spec"])[metric].higher_is_better)
    for rank, (_, row) in enumerate(sound, 1):
        row["rank"] = rank
    return sorted(rows, key=lambda row: row["rank"] or math.inf)


def _unranked(pilot: ExperimentSummary, arm: str, metric: str, question_set: str) -> RankedPilot:
    scores = pilot["arms"].get(arm)
    return {
        "id": pilot["id"],
        "rank": None,
        "state": summaries.state_of_arm(pilot, arm),
        "arm": arm,
        "metric": metric,
        "varied": pilot["varied"],
        "mean": scores["mean"].get(metric) if scores else None,
        "sd": scores["sd"].get(metric) if scores else None,
        "seeds": pilot["spec"]["seeds"],
        "comparable": pilot["question_set"] == question_set,
        "tripwires": sorted({wire["name"] for wire in pilot["tripwires"] if wire["arm"] == arm}),
    }


def _first_trained(spec: StoredSpec) -> str:
    return min(spec["arms"], key=lambda name: not spec["arms"][name]["traits"]["trains"])


def promote(db: Database, name: str, new_id: str | None = None, arm: str | None = None) -> tuple[Experiment, str]:
    """Register a pilot, or a spec's best one, at the spec's own seeds. Return the experiment and the pilot's id."""
    from jobs.ledger import freezing
    from kernel import resolution
    from kernel.specs.spec import METHOD, Spec

    pilot = experiments.find(db, name)
    if not pilot or not pilot.pilot or pilot.id == pilot.written["id"]:
        best = ranking(db, name, arm)[0]
        if best["rank"] is None:
            raise InputError(f"No pilot of {name} has finished soundly. `kg exp pilots {name}` shows them.")
        pilot = experiments.get(db, best["id"])
    if not pilot.spec["hypotheses"]:
        raise InputError(f"{pilot.id} has no hypotheses to register. Add them to its spec, and register that.")
    if pilot.spec["method"] != METHOD:
        raise InputError(
            f"{pilot.id} ran under method 1, whose controls and splits are no longer used. Pilot it again."
        )
    written = pilot.written | {"id": new_id or pilot.written["id"]}
    stated = resolution.resolve(written)
    changes = {key: getattr(stated, key) for key in ("id", "seeds", "supersedes")}
    spec = freezing.amended(Spec.from_stored(pilot.spec), **changes)
    return freezing.freeze(db, written, spec, pilot.snapshot, pilot.question_set), pilot.id
