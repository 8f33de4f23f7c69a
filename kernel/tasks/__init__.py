"""Tasks turn a graph into questions. A new one is one file and one line here."""

from kernel.specs.settings import choice, parse
from kernel.specs.specfiles import Written
from kernel.tasks.questions import Task
from kernel.tasks.two_hop import TwoHop

TASKS: dict[str, type[Task]] = {"two-hop": TwoHop}


def task_of(table: Written) -> Task:
    return parse(TASKS[choice(table.get("kind"), TASKS, "task.kind")], table, "task")
