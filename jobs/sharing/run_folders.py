"""One run's weights as a folder, and that folder attached to a model in the user's own script."""

import json
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from graphstore.errors import InputError
from graphstore.storage.database import Database
from jobs.ledger import experiments, places, trained
from jobs.wording import listed
from kernel import consent
from kernel.specs import ownfiles

if TYPE_CHECKING:
    from kernel.systems.language_model.attached import Attached

CONTENTS = "It holds the run's weights and settings, and the whole graph that it reads."


def exportable(db: Database, experiment_id: str) -> list[tuple[str, int]]:
    """Return the finished runs that trained something for a language model. The first is the default."""
    experiment = experiments.get(db, experiment_id)
    arms = experiment.spec["arms"]
    own = {name for name, arm in arms.items() if arm["system"] == "language-model" and arm["traits"]["trains"]}
    if not (runs := [(arm, seed) for arm, seed in trained.finished(db, experiment) if arm in own]):
        advice = f"Finish it with `kg jobs submit {experiment.id} --wait`." if own else "None of its arms trains any."
        raise InputError(f"{experiment.id} has no language model's weights to export. {advice}")
    return runs


def default_name(experiment_id: str, arm: str, seed: int) -> str:
    return f"{experiment_id}-{arm}-seed{seed}"


def export(
    db: Database, experiment_id: str, folder: Path | None = None, arm: str | None = None, seed: int | None = None
) -> list[Path]:
    """Write the run's files, and return them. No file is replaced, since a model's own folder has a config.json too."""
    experiment = experiments.get(db, experiment_id)
    arms = list(dict.fromkeys(name for name, _ in exportable(db, experiment.id)))
    if (arm := arm or arms[0]) not in arms:
        raise InputError(f"{experiment.id} has no arm {arm!r} with weights to export. Choose from: {listed(arms)}.")
    seed = experiment.spec["seeds"][0] if seed is None else seed
    folder = folder or Path(default_name(experiment.id, arm, seed))
    from kernel.systems.language_model import exporting
    from kernel.systems.language_model.trained import TrainedModel

    if folder.is_file() or (folder.suffix in (".safetensors", ".json") and not folder.is_dir()):
        raise InputError(f"A run's weights are {len(exporting.FILES)} files, so name a folder in place of {folder}.")
    for taken in (folder / name for name in exporting.FILES if (folder / name).exists()):
        raise InputError(f"{taken} exists already. Name another folder, or remove the file.")
    run = trained.load(db, experiment.id, arm, seed, "cpu")
    assert isinstance(run, TrainedModel)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) as drafts:
            exporting.write(
                run, _of_one_arm(run.setup.spec.model_dump(mode="json"), arm), experiment.snapshot, Path(drafts)
            )
            return [Path(drafts, name).replace(folder / name) for name in exporting.FILES]
    except OSError as error:
        raise InputError(f"Cannot write {folder}: {error.strerror}.") from error


def _of_one_arm(spec: dict[str, Any], arm: str) -> dict[str, Any]:
    """Leave out the other arms, their code, and this machine's paths."""
    own = spec | {"arms": {arm: spec["arms"][arm]}, "hypotheses": {}, "metrics": [], "metric_traits": {}}
    own["code"] = {file: spec["code"][file] for file in ownfiles.named_files(own) if file in spec["code"]}
    cut: dict[str, Any] = json.loads(places.cut(json.dumps(own)))
    return cut


def attach(model: Any, folder: str | Path, *, embedder: str | Path | None = None) -> Attached:
    """Make a transformers model's `generate` answer as the run that `kg exp export --what weights` wrote to `folder`.

    `embedder` is needed only if the run's sentence embedder was a folder on the machine that it was trained on.
    """
    from kernel.specs.spec import Spec
    from kernel.systems.language_model import attached, exporting

    if not all(hasattr(model, name) for name in ("generate", "config", "get_input_embeddings")):
        raise InputError(f"kg.attach takes a model from AutoModelForCausalLM first, and not a {type(model).__name__}.")
    setup, tensors = exporting.read(Path(folder).expanduser())
    spec = setup.spec.model_dump(mode="json")
    consent.require(ownfiles.code_requests(spec))
    if embedder:
        spec["features"]["model"] = str(Path(embedder).expanduser().resolve())
    for table in (spec["backbone"], spec["arms"][setup.arm]):
        if table["model"].startswith(places.CUT) and model.name_or_path:  # Its tokenizer is where the model came from.
            table["model"] = str(Path(model.name_or_path).resolve())
    for name in places.missing(places.with_own_folders(spec, {})[0]).values():
        raise InputError(
            f"The run needs a copy of the folder {name}. Load the model from its own, and give a sentence embedder's "
            "as kg.attach(model, folder, embedder=FOLDER)."
        )
    return attached.Attached(model, exporting.Export(setup._replace(spec=Spec.from_stored(spec)), tensors))
