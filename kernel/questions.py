"""Questions, as tasks make them and systems answer them. This module is quick to import."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

Split = Literal["train", "dev", "test"]
DEFAULT_EXAMPLES = 4  # worked ones before a free question, for a model that is not trained on the format
MOST_TRUE_NODES = 500  # that a generated question lists; more are found again by following its path
UNKNOWN, UNKNOWN_KEY = "unknown", "value::"  # the answer to a question that the graph cannot answer, and its node
UNANSWERABLE = "unanswerable"  # the tag of such a question


class Question(NamedTuple):
    """One question. A system may show its model `text` alone, and the rest is for labels, shortcuts and probes."""

    text: str
    options: list[str]
    answer: int  # the right one of `options`
    entity: int  # the node that it asks about, which is the unit of the statistics
    option_nodes: list[int]
    true_nodes: list[int]  # the nodes that would be a right answer
    path: list[int]  # the directed relations from the entity to the answer, where they are known
    hidden: list[int] = []  # noqa: RUF012  # two nodes whose edges retrieval must not see
    topics: list[int] = []  # noqa: RUF012  # the nodes to start from; if there are none, the text is linked
    free: bool = False  # the answer is generated, and `options` lists the accepted ones
    tags: list[str] = []  # noqa: RUF012  # for slicing results
    mentions: list[tuple[int, int, list[int]]] = []  # noqa: RUF012  # where the text names each topic, and its nodes
    unseen: bool = False  # no training question paired its path, or its wording, with any of its answers
    is_linked: bool = False  # the task has looked for its topics, so that no mention means that it names no node
    paths: list[list[int]] = []  # noqa: RUF012  # a label, where the task gives it: the path from each topic, if any
    bridges: list[int] = []  # noqa: RUF012  # a label: the nodes that the graph leads to, where the model goes on from
    direct: str = ""  # the question with its bridge simply named, which tells whether the model knows the last step

    @property
    def goes_on(self) -> bool:
        """Whether its answer lies past the graph's end. Its `options` are then taken for forms of one answer."""
        return bool(self.bridges) and not self.true_nodes

    def to_bridge(self) -> Question:
        """Return the part that the graph answers, as a question whose right nodes are the bridges."""
        entity = self.topics[0] if self.topics else self.entity
        return self._replace(entity=entity, true_nodes=self.bridges, option_nodes=self.bridges, answer=0, free=True)


def framed(question: str) -> str:
    """Turn a question in a user's own words into a prompt."""
    return f"Question: {question}\nAnswer:"


def split_cue(text: str) -> tuple[str, str]:
    """Split a prompt into what it asks, and a last line that only cues the answer, such as "Answer:", if it has one."""
    body, _, cue = text.rpartition("\n")
    return (body, cue) if body else (text, "")


def unframed(text: str) -> str:
    """Return a question in its own words."""
    return split_cue(text)[0].removeprefix("Question: ")


def topic_of(question: Question) -> tuple[str, str]:
    """Return the name by which a question calls the first topic that it spells out, and the rest of that line."""
    start, end, _ = next((each for each in question.mentions if each[1]), (0, 0, []))
    return question.text[start:end], question.text[end:].partition("\n")[0].rstrip() * bool(end)


class Prompt(NamedTuple):
    """What a model reads before it answers."""

    asked: str  # any evidence, then the question and the cue for its answer
    examples: tuple[tuple[str, str], ...] = ()  # worked ones, each asked in the same way and with its answer
    topic: tuple[str, str] = ("", "")  # its name and the words that follow it, if an arm has to know where it stands

    @property
    def text(self) -> str:
        return "".join(f"{asked} {answer}\n\n" for asked, answer in self.examples) + self.asked


def share_options(questions: Sequence[Question]) -> bool:
    """Say whether the questions are a classification, in which each chooses among the same options."""
    return not questions[0].free and len({frozenset(question.options) for question in questions}) == 1
