"""The evidence toy's own export, and its audit."""

import zipfile
from pathlib import Path
from typing import Any

from graphstore.errors import InputError
from graphstore.storage.database import Database
from jobs.ledger import curves
from jobs.reports import summaries
from kernel.runners.toy import artifacts
from kernel.runners.toy import audit as auditing


def files(db: Database, summary: summaries.Summary) -> dict[str, bytes]:
    """Empty for any other experiment, and for a toy that is unfinished or a pilot."""
    spec = summary["spec"]
    if spec["task"]["kind"] != "evidence-toy" or summary["pilot"] or summary["state"] != "done":
        return {}
    if len({str(arm["train"]) for arm in spec["arms"].values()}) > 1:
        return {}  # the files hold one ranker for each seed
    arms = {name: {"options": arm["options"]} | summary["arms"][name] for name, arm in spec["arms"].items()}
    by_seed = {
        run["seed"]: {name: [value for _, value in curves.read(db, run["id"], name)] for name in ("loss", "dev/loss")}
        for run in next(iter(arms.values()))["runs"]
    }
    return artifacts.files(arms, by_seed)


def audit(folder: Path) -> dict[str, Any]:
    try:
        return {"ok": True} | auditing.audit(folder)
    except auditing.AuditError as error:
        return {"ok": False, "problem": str(error)}
    except (OSError, ValueError, LookupError, TypeError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{folder} is not a whole export of the toy ({error}). Make one with `kg exp export ID -o FOLDER`."
        ) from error
