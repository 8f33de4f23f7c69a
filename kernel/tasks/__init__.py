"""Tasks turn a graph into questions. A new one is one file and one line here."""

from kernel.tasks.questions import Task
from kernel.tasks.two_hop import TwoHop

TASKS: dict[str, type[Task]] = {"two-hop": TwoHop}
