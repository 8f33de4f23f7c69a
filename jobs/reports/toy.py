"""This module audits an export of the evidence toy."""

import zipfile
from pathlib import Path
from typing import Any

from graphstore.errors import InputError
from kernel.systems.toy import audit as auditing


def audit(folder: Path) -> dict[str, Any]:
    try:
        return {"ok": True} | auditing.audit(folder)
    except auditing.AuditError as error:
        return {"ok": False, "problem": str(error)}
    except (OSError, ValueError, LookupError, TypeError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{folder} is not a whole export of the toy ({error}). Make one with `kg exp export ID -o FOLDER`."
        ) from error
