"""The file task: linking each question to the graph, and splitting the questions so that none leaks."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from itertools import combinations
from random import Random
from statistics import fmean
from typing import Any, Literal, Self

from pydantic import Field

from graphstore.errors import InputError
from graphstore.evidence import Query
from graphstore.files.options import Dialect
from graphstore.graph import Graph
from graphstore.linking import Linker, folded, words_of
from kernel.metrics.text import normalised
from kernel.questions import Question, Split, framed
from kernel.specs import datafiles
from kernel.specs.spec import Features, TaskTraits
from kernel.tasks import splits
from kernel.tasks.files.reading import Reader, Row
from kernel.tasks.files.topics import Linked, linked, nodes_of_answers
from kernel.tasks.mixed.task import Mixed
from kernel.tasks.summary import summarised
from kernel.tasks.task import BRIDGE_STARTER, QuestionSet, Task

FEWEST: dict[Split, int] = {"train": 1, "dev": 2, "test": 2}
MOST_OPTIONS = 256
PATH_KINDS = ("one hop", "two hops", "three hops", "two constraints")  # which need nothing but the graph's own edges
LABELLED_SHARE = 0.5  # beside the generated questions

Splits = dict[Split, list[Question]]


class QuestionFile(Task):
    has_paths = False

    path: str | dict[str, str]
    """A file, a folder with a file for each split, or {train = …, dev = …, test = …}. It is relative to the spec."""
    columns: dict[str, str | int | list[str | int]] | list[str] = Field(default_factory=dict)
    """Where a file's own names will not do: {question = "Q", answer = 2, options = [3, 4]}, or each part in order."""
    train_items: int | None = Field(default=None, ge=1)
    """Use only so many training questions. A smaller sample is part of a larger one, with the same dev and test."""
    eval_items: int | None = Field(default=None, ge=2)
    """Use only so many test questions, and as many dev questions."""
    train_on: Literal["file", "generated", "both"] = "file"
    """What training uses: the file's questions, or questions that kg writes from the graph, with no label of yours."""
    generated_items: int = Field(default=8000, ge=1, le=1_000_000)
    """The most questions to write for that."""
    embedder: Features | None = None
    """It finds other words for the graph's relations, for those questions. The default is [features]."""
    split_by: Literal["entity", "group", "question"] = "entity"
    """What stays in one split, where the file gives none: a topic entity, a value of `group`, or only a question."""
    separator: str = Field(default="|", min_length=1)
    """Between several answers, options, topics or tags in one cell."""
    delimiter: str = ""
    """Between cells, where the file does not show it."""
    first_option: Literal[0, 1] | None = None
    """The number of the first option, where answers are numbers that could count from either."""
    encoding: str = ""
    """Of a file that is not UTF-8 or UTF-16, such as "cp1252"."""
    sha256: str = ""
    """Of the files, filled in at registration."""

    def traits(self, graph: str) -> TaskTraits:
        trained = {"file": "", "generated": ", after training on generated ones alone", "both": " and generated ones"}
        return TaskTraits(questions=f"a file of questions about the graph {graph}{trained[self.train_on]}")

    @property
    def labels_paths(self) -> bool:
        return self.train_on != "file"

    @property
    def trains_on_stand_ins(self) -> bool:
        return self.train_on == "generated"

    def own_starter(self, graph: Graph) -> dict[str, Any]:
        """A file may also list the middle of a path whose end is in the graph, and that is a question for the core."""
        if not (rows := [row for row in self._rows()[0] if row.bridges]):
            return self.starter
        nodes = nodes_of_answers(rows, Linker(self.visible(graph)))
        return self.starter if 2 * sum(bool(nodes[row.answers[0]]) for row in rows) > len(rows) else BRIDGE_STARTER

    def with_embedder(self, pinned: Callable[[], Features]) -> Self:
        return self.model_copy(update={"embedder": self.embedder or pinned()}) if self.labels_paths else self

    def _generated(self, graph: Graph, own: list[Question]) -> list[Question]:
        """A few labelled questions are repeated, or the generated ones would drown them."""
        writer = Mixed(kind="mixed", seed=self.seed, kinds=list(PATH_KINDS))
        if not (written := writer.write(self.visible(graph), "train", self.generated_items, self.embedder)):
            raise InputError('The graph is too small to write questions from. Use task.train_on = "file".')
        own = own if self.train_on == "both" else []
        return written + own * max(1, round(LABELLED_SHARE * len(written) / max(1, len(own))))

    def identity_of(self, question: Question, entity: Hashable) -> Hashable:
        """Published sets ask about the same entities in every split, so it is the words that count."""
        return words_of(question.text)

    def generate(self, graph: Graph) -> QuestionSet:
        (rows, report), linker = self._rows(), Linker(self.visible(graph))
        nodes, unlinked = nodes_of_answers(rows, linker), dict[str, int]()
        pairs = zip(rows, linked(rows, linker), strict=True)
        questions = [self._question(row, found, nodes, linker, unlinked) for row, found in pairs]
        dealt, report["repeats_dropped"] = _without_repeats(self._split(graph, rows, questions))
        for split, fewest in FEWEST.items():
            if len(dealt[split]) < fewest and (split != "train" or self.train_on != "generated"):
                advice = ', or set task.train_on = "generated"' if split == "train" else ""
                raise InputError(
                    f"task.path gives {len(dealt[split])} {split} questions, and that split needs {fewest}. "
                    f"Add more, about different topics{advice}."
                )
            if most := self.train_items if split == "train" else self.eval_items:
                dealt[split] = sorted(dealt[split], key=lambda each: splits.place_of(each.text, self.seed))[:most]
        # Generated questions all link, and would hide the user's own that do not.
        rate = fmean(question.entity >= 0 for each in dealt.values() for question in each)
        if self.labels_paths:
            dealt["train"] = self._generated(graph, dealt["train"])
        report |= {
            "questions": len(rows),
            "linked": sum(question.entity >= 0 for question in questions),
            "answers": sum(len(row.answers) for row in rows),
            "answers_that_are_nodes": sum(bool(nodes[answer]) for row in rows for answer in row.answers),
            "overlap": _overlap(dealt),
        }
        return summarised(self, graph, dealt, file=report, linked=rate)

    def _rows(self) -> tuple[list[Row], dict[str, Any]]:
        files = datafiles.files_of(self.path)
        if self.sha256 and datafiles.hash_of(files) != self.sha256:
            raise InputError(f"{files[0][0]} has changed since this spec was read. Remove task.sha256, or restore it.")
        dialect = Dialect(
            encoding=self.encoding or None, delimiter=self.delimiter or None, comments=False, spell=_as_key
        )
        reader = Reader(self.columns, self.separator, dialect, self.first_option)
        try:
            read = [reader.read(*file) for file in files]
        except LookupError as error:
            raise InputError(f"task.encoding: {error}.") from error
        if not (rows := [row for each in read for row in each.rows]):
            raise InputError(f"{files[0][0]} has no questions.")
        for row in rows:
            if bool(row.options) != bool(rows[0].options) or bool(row.split) != bool(rows[0].split):
                what = "options" if bool(row.options) != bool(rows[0].options) else "a split"
                raise InputError(f"{row.where}: some questions have {what} and some do not. Give all or none.")
            if self.split_by == "group" and not row.group:
                raise InputError(f'{row.where} has no group, which task.split_by = "group" needs. See task.columns.')
        unused = [*dict.fromkeys(name for each in read for name in each.unused), *datafiles.unread(self.path, files)]
        return rows, {"unused_columns": unused, "unanswered": sum(each.unanswered for each in read)}

    def _question(
        self, row: Row, found: Linked, nodes: Mapping[str, list[int]], linker: Linker, unlinked: dict[str, int]
    ) -> Question:
        """Questions about one bridge stand or fall together. An unlinked one is an entity of its own, below 0."""
        text, mentions = found
        shift = framed(text).index(text, len("Question:"))
        topics = list(dict.fromkeys(node for mention in mentions for node in mention.nodes))
        # An answer that is given by a node's id or alias is accepted, and taught, by the name that a model would say.
        named = {linker.nodes[nodes[each][0]].name if nodes[each] else each: nodes[each] for each in row.answers}
        options, answer = self._options(row) if row.options else (list(named), 0)
        option_nodes = map(linker.named, options) if row.options else named.values()
        bridges = _bridges(row, linker)
        direct = row.direct or (Query(text, mentions).about(linker.nodes[bridges[0]].name) if bridges else "")
        return Question(
            framed(text),
            options,
            answer,
            (bridges or topics)[0] if topics else unlinked.setdefault(folded(text), -1 - len(unlinked)),
            option_nodes=[next(iter(each), -1) for each in option_nodes],
            true_nodes=sorted({node for name in row.answers for node in nodes[name]}),
            path=[],
            topics=topics,
            free=not row.options,
            tags=row.tags,
            mentions=[(start + shift * (end > 0), end + shift * (end > 0), list(own)) for start, end, own in mentions],
            is_linked=True,
            bridges=bridges,
            direct=direct and framed(direct),
        )

    def _options(self, row: Row) -> tuple[list[str], int]:
        accepted, options = set(map(folded, row.answers)), list(dict.fromkeys(row.options))
        right = [option for option in options if option in row.answers] or [o for o in options if folded(o) in accepted]
        if len(right) != 1 or not 2 <= len(options) <= MOST_OPTIONS:
            raise InputError(
                f"{row.where}: {len(right)} of its {len(options)} options are an answer. Give 2 to {MOST_OPTIONS} "
                "options, with the answer as exactly one of them, or as its letter or its number."
            )
        Random(f"{self.seed} {row.question}").shuffle(options)
        return options, options.index(right[0])

    def _split(self, graph: Graph, rows: Sequence[Row], questions: Sequence[Question]) -> Splits:
        """Keep the splits that the files give. Any that they lack is dealt out of train, or failing that out of dev."""
        given = {row.split for row in rows}
        source = next(split for split in (None, "train", "dev", "test") if split in given)
        keys = [
            row.group
            if self.split_by == "group"
            else graph.nodes[q.entity].name
            if self.split_by == "entity" and q.entity >= 0
            else q.text
            for row, q in zip(rows, questions, strict=True)
        ]
        wanted: list[Split] = [
            split for split in ("dev", "test") if split not in given or (split == source and "train" not in given)
        ]
        dealt = splits.deal((key for key, row in zip(keys, rows, strict=True) if row.split == source), wanted)
        found: Splits = {split: [] for split in FEWEST}
        for key, row, question in zip(keys, rows, questions, strict=True):
            split = row.split if row.split and row.split != source else dealt[key]
            if split == "train" and self.train_on == "generated" and source != "train":
                split = "dev" if source == "dev" and "test" in given else "test"  # Nothing trains on it.
            found[split].append(question)
        return found


def _bridges(row: Row, linker: Linker) -> list[int]:
    for name in (name for name in row.bridges if not linker.named(name)):
        raise InputError(
            f"{row.where}: the graph has no node {name!r} to be its bridge. Correct it, or leave it empty."
        )
    return sorted({node for name in row.bridges for node in linker.named(name)})


def _as_key(option: str, value: str | bool) -> str:
    return f'task.{option} = "{value}"' if option in ("encoding", "delimiter") else "the file as JSON Lines"


def _identity(question: Question) -> tuple[str, frozenset[str], frozenset[int]]:
    return normalised(question.text), frozenset(() if question.free else question.options), frozenset(question.topics)


def _without_repeats(dealt: Splits) -> tuple[Splits, int]:
    """The test split stays whole. A question that it has leaves dev and train, and one that dev has leaves train."""
    taken: set[object] = set()
    kept: Splits = {}
    for split in ("test", "dev", "train"):
        kept[split] = [question for question in dealt[split] if _identity(question) not in taken]
        taken.update(map(_identity, kept[split]))
    return {split: kept[split] for split in dealt}, sum(map(len, dealt.values())) - sum(map(len, kept.values()))


def _overlap(dealt: Splits) -> dict[str, dict[str, int]]:
    return {
        f"{a} and {b}": {
            "questions": len(set(map(_identity, dealt[a])) & set(map(_identity, dealt[b]))),
            "sources": len({q.entity for q in dealt[a] if q.entity >= 0} & {q.entity for q in dealt[b]}),
        }
        for a, b in combinations(dealt, 2)
    }
