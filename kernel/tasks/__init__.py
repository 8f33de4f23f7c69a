"""Tasks turn a graph into questions. A new one is one file and one line here."""

from kernel.specs.settings import choice, parse
from kernel.specs.specfiles import Written
from kernel.tasks.compose.task import Compose
from kernel.tasks.files.task import QuestionFile
from kernel.tasks.generated.facts import FactQA
from kernel.tasks.generated.multi_hop import MultiHop, TwoHop
from kernel.tasks.generated.relations import RelationPrediction, RelationProbe
from kernel.tasks.links import LinkPrediction
from kernel.tasks.mixed.task import Mixed
from kernel.tasks.task import Task
from kernel.tasks.toy import EvidenceToy

TASKS: dict[str, type[Task]] = {
    "mixed": Mixed,
    "two-hop": TwoHop,
    "multi-hop": MultiHop,
    "fact-qa": FactQA,
    "relation": RelationPrediction,
    "relation-probe": RelationProbe,
    "compose": Compose,
    "file": QuestionFile,
    "link-prediction": LinkPrediction,
    "evidence-toy": EvidenceToy,
}
DEFAULT_TASK = "mixed"  # of `kg exp new`


def task_of(table: Written) -> Task:
    return parse(TASKS[choice(table.get("kind"), TASKS, "task.kind")], table, "task")
