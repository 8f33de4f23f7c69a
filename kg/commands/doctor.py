from kg.commands.db import report
from kg.options import Db, Json, database_path


def doctor(db: Db = None, as_json: Json = False) -> None:
    """Check the device against the torch build, the disks, the database and the worker. Exits with 1 on a fault."""
    from jobs.doctor import examine

    report(examine(database_path(db)), as_json)
