"""This page shows the held-out questions as two arms answered them, with the evidence that each saw."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal

from jobs.reports import answers, summaries
from jobs.reports.summary_types import ExperimentSummary, QuestionScore
from jobs.wording import figure, metric_title
from kernel.metrics import MAIN
from kernel.predictions import CAUSES
from tui.content.evidence import EvidenceViewer
from tui.dialogs import ChoiceDialog
from tui.pages.page import Page
from tui.text import BAD, GOOD, MUTED, arm_name, arm_styles, joined, line, sections, set_title, stacked
from tui.widgets.label import Label, Panel
from tui.widgets.table import Row, Table

Pair = tuple[QuestionScore, QuestionScore]
FILTERS: dict[str, Callable[[QuestionScore, QuestionScore], bool]] = {
    "where they disagree": lambda a, b: _said(a) != _said(b),
    "where only the first is right": lambda a, b: a["correct"] and not b["correct"],
    "where only the second is right": lambda a, b: b["correct"] and not a["correct"],
    "where both are wrong": lambda a, b: not (a["correct"] or b["correct"]),
    "in all": lambda a, b: True,
    **{
        f"where the first is wrong: {cause}": partial(lambda a, b, cause: a["cause"] == cause, cause=cause)
        for cause in CAUSES
    },
}
FIRST_CAUSE = len(FILTERS) - len(CAUSES)


class QuestionsPage(Page):
    TAB = "results"
    GUIDE = (
        "▸ is an arm's choice and ✓ the right answer, beside each option's score. The evidence is retrieved again "
        "from the frozen snapshot, with the arm's control and the run's seed, so it is what that run saw."
    )
    AUTO_FOCUS = "#questions"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "app.pop_screen", "Back", tooltip="Back to the results"),
        Binding("a", "arm(0)", "First arm", tooltip="Choose the first arm or probe"),
        Binding("b", "arm(1)", "Second arm", tooltip="Choose the second arm or probe"),
        Binding("s", "seed", "Seed", tooltip="Next seed"),
        Binding("c", "cause", "Cause", tooltip="The first arm's wrong answers, one cause at a time"),
        Binding("f", "filter", "Filter", tooltip="Disagreements, one arm right, both wrong, or all"),
    ]

    def __init__(self, experiment: str) -> None:
        super().__init__()
        self.experiment = experiment
        self.heading, self.table, self.question = Label(classes="line"), Table("questions"), Label(id="question")
        self.errors = Label(classes="line")
        self.sides = Label(), Label()
        self.panels = [Panel("", side) for side in self.sides]
        self.targets: list[str] = []
        self.seed = self.filter = 0
        self._summary: ExperimentSummary | None = None
        self._pairs: list[Pair] = []
        self._asked: tuple[object, ...] = ()
        self._evidence = EvidenceViewer(experiment)

    def body(self) -> ComposeResult:
        yield from (self.heading, self.errors, self.table, self.question, Horizontal(*self.panels, classes="split"))

    async def load(self) -> None:
        call = self.app.store.call
        self._summary = summary = await call(summaries.show, self.experiment)
        self.targets = self.targets or _first_compared(summary)
        targets, seeds = list(self.targets), summary["spec"]["seeds"]
        seed = seeds[self.seed % len(seeds)]
        if (seed, *targets) != self._asked or not self._pairs:
            scores = [await call(answers.question_scores, self.experiment, target, seed) for target in targets]
            self._asked, self._pairs = (seed, *targets), list(zip(*scores, strict=False))
        wording, keeps = list(FILTERS.items())[self.filter]
        shown = {str(a["item"]): (a, b) for a, b in self._pairs if keeps(a, b)}
        first, second = (arm_name(target, arm_styles(summary["spec"]["arms"])) for target in targets)
        count = f"{len(shown):,} of {len(self._pairs):,} {wording}" if self._pairs else "not both finished"
        self.heading.show(joined([first + " against " + second, f"seed {seed}", count]))
        errors = [f"{count:,} {cause}" for cause, count in self._causes().items()]
        self.errors.show(joined([first + "'s wrong answers", *errors]) if errors else Text())
        self.errors.display = bool(errors)
        self.table.show(["item", first, second, "question"], shown, self._cells)

        pair = shown.get(self.table.selected or "")
        self.question.show(line(pair[0]["text"].strip(), "bold") if pair else Text())
        for index, target in enumerate(targets):
            set_title(self.panels[index], target)
            options = _options(pair[index], max(3, self.size.height // 7)) if pair else Text()
            evidence = await call(self._evidence.describe, target, seed, pair[index]["item"]) if pair else Text()
            self.sides[index].show(sections([options, evidence]))

    def _cells(self, pair: Pair) -> Row:
        said = [line(f"✓ {_said(a)}", GOOD) if a["correct"] else line(f"✗ {_said(a)}", BAD) for a in pair]
        for answer in said:
            answer.truncate(36 if self.wide else 16, overflow="ellipsis")
        return [str(pair[0]["item"]), *said, pair[0]["text"]]

    def on_table_moved(self) -> None:
        self.reload()

    def action_seed(self) -> None:
        self.seed += 1
        self.reload()

    def action_filter(self) -> None:
        self.filter = min(self.filter + 1, FIRST_CAUSE) % FIRST_CAUSE
        self.reload()

    def _causes(self) -> dict[str, int]:
        counts = Counter(first["cause"] for first, _ in self._pairs)
        return {cause: counts[cause] for cause in CAUSES if counts[cause]}

    def action_cause(self) -> None:
        places = [FIRST_CAUSE + CAUSES.index(cause) for cause in self._causes()]
        self.filter = min((place for place in places if place > self.filter), default=min(places, default=self.filter))
        self.reload()

    def action_arm(self, side: int) -> None:
        def chosen(target: str | None) -> None:
            self.targets[side] = target or self.targets[side]
            self.reload()

        if self._summary:
            styles = arm_styles(self._summary["spec"]["arms"])
            arms = self._summary["arms"].items()
            rows: dict[str, Row] = {n: [arm_name(n, styles), figure(arm["mean"].get(MAIN))] for n, arm in arms}
            self.app.push_screen(
                ChoiceDialog("Arm or probe", ["arm", metric_title(MAIN)], rows, self.targets[side]), chosen
            )


def _first_compared(summary: ExperimentSummary) -> list[str]:
    for hypothesis in summary["spec"]["hypotheses"].values():
        if hypothesis["versus"]:
            return [hypothesis["arm"], hypothesis["versus"]]
    arms = list(summary["arms"])
    return [arms[-1], arms[0]]


def _said(answer: QuestionScore) -> str:
    if answer["generated"] is not None:
        return answer["generated"] or "(nothing)"
    return answer["options"][answer["choice"]] if answer["choice"] >= 0 else "(scores not finite)"


def _options(answer: QuestionScore, most: int) -> Text:
    """List the options, the likeliest first. The right one is shown however far down it came."""
    if answer["generated"] is not None:
        accepted = ", ".join(answer["options"][:most])
        return stacked([line(f"▸ {_said(answer)}", "bold"), line(f"Options or accepted: {accepted}", MUTED)])
    ranked = sorted(enumerate(answer["scores"]), key=lambda pair: -pair[1])
    lines = []
    for rank, (index, score) in enumerate(ranked):
        chosen, right = index == answer["choice"], index == answer["answer"]
        if rank < most or chosen or right:
            marks = ("▸" if chosen else " ") + ("✓" if right else " ")
            style = GOOD if right else BAD if chosen else MUTED
            lines.append(line(f"{marks} {score:7.2f}  {answer['options'][index]}", style))
    return stacked(lines)
