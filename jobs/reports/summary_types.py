"""These are the types in which the command, the app, reports and scripts get an experiment.

They are plain dicts at run time, and their keys are those of the `--json` outputs. None of them needs numpy or torch.
"""

from typing import Any, Literal, NotRequired, TypedDict

from jobs.ledger.experiments import Baselines, QuestionFileSummary, QuestionSetSummary
from jobs.ledger.notes import Annotations
from kernel.analysis.words import Word
from kernel.questions import Split
from kernel.specs.stored import StoredHypothesis, StoredSpec


class ListedExperiment(Annotations):
    """This is one row of `kg exp list`."""

    id: str
    title: str
    pilot: bool
    runs: int
    finished: int
    state: str  # that of its job, or else "done", "registered" or "built-in"
    verdicts: dict[str, Word]  # by hypothesis, for those that are decided
    headlines: dict[str, str]  # each of those with its caveat and any earlier method, such as "supported, but post hoc"
    claims: dict[str, str]  # what each of those hypotheses states
    tripwires: list[str]


class CodeVersion(TypedDict):
    version: str | None
    commit: str | None
    dirty: bool | None
    fingerprint: str
    versions: NotRequired[list[CodeVersion]]  # of a run that was resumed on changed code, the first one first


class Environment(TypedDict):
    """A trainer reports what it ran on, and every run that it finishes records that."""

    device: str
    precision: str
    engine: NotRequired[str]  # "fast", or "plain" with the reason
    code: NotRequired[CodeVersion]
    libraries: NotRequired[dict[str, str]]


class RunSummary(TypedDict):
    id: int  # for a reused run, that of the one that did the work and has the curves
    seed: int
    state: str  # "done" or "diverged", or else that of its job
    reused_from: str | None  # an experiment's id
    metrics: dict[str, float]
    environment: Environment | None


class ArmScores(TypedDict):
    """These are taken over the finished runs, by metric. A diverged run is never left out."""

    mean: dict[str, float]
    sd: dict[str, float]


class ArmSummary(ArmScores):
    runs: list[RunSummary]


class FiredTripwire(TypedDict):
    name: str
    arm: str
    detail: str
    invalidates: bool


class Outcome(TypedDict):
    """The verdict and the numbers are None while the hypothesis is pending. The numbers are NaN if a run diverged."""

    verdict: Word | None
    caveat: str | None  # why it cannot be taken at its word: it is post hoc, or a tripwire undercuts it
    headline: str  # the verdict with that caveat, and with its method if that is an earlier one
    difference: float | None
    interval: list[float] | None  # its lower and upper bound


class HypothesisSummary(StoredHypothesis, Outcome):
    post_hoc: bool
    method: int
    alpha: float | None
    sentence: str | None
    tripwires: list[FiredTripwire]  # those on its arms


class HeldOutQuestions(QuestionSetSummary):
    """This adds the size of the split that the runs are scored on."""

    count: int
    free: bool  # whether the answers are generated, and not chosen among options
    unseen: int  # the number whose pair of path and answer no training question had
    sources: int  # the number of topic entities
    tags: dict[str, int]  # the number of questions that have each tag


class JobSummary(TypedDict):
    """It has the fields of `jobs.queueing.queue.Job`, and its `cause`."""

    id: int
    experiment: str
    state: str
    priority: int
    attempts: int
    error: str | None
    activity: str | None
    packs: list[int]
    fraction: float
    seconds_left: float | None
    submitted_at: str
    started_at: str | None
    finished_at: str | None
    cause: str


class SameQuestions(TypedDict):
    experiments: list[str]
    pilots: list[str]  # removed ones too


class Origin(TypedDict):
    """This is where an imported experiment came from."""

    original_id: str
    head: str  # of the sender's chain, as far as the file's proof went
    reused: int  # how many of its runs the sender had reused from other experiments


class GridAxis(TypedDict):
    key: str
    labels: list[str]  # its values, such as "0.001", "last-token" or "[2, 6]"


class GridCell(ArmScores):
    """It has no scores unless every one of its runs is done."""

    arm: str
    state: str  # "done" or "diverged", or else that of an unfinished run
    tripwires: list[str]


class Grid(TypedDict):
    """This lays out the arms of a sweep by two of its keys."""

    arm: str  # the one that has the sweep, as it was written
    rows: GridAxis
    columns: GridAxis
    fixed: dict[str, str]  # the label of each other key of the sweep
    cells: list[list[GridCell | None]]  # by row, then by column, with None where there is no such arm
    best: dict[str, list[str]]  # by metric, the arm with the best mean and any that tie with it


class ExperimentSummary(Annotations):
    """This is what `kg exp show` shows."""

    id: str
    title: str
    hash: str
    state: str
    pilot: bool
    split: Literal["dev", "test"]
    look: int
    varied: dict[str, Any]
    registered_at: str
    snapshot: str
    question_set: str
    job: JobSummary | None
    questions: HeldOutQuestions
    baselines: Baselines
    arms: dict[str, ArmSummary]  # each arm, followed by its probes as ARM:PROBE
    grids: list[Grid]
    hypotheses: dict[str, HypothesisSummary]  # a pilot has none
    tripwires: list[FiredTripwire]
    supersedes: str | None
    superseded_by: list[str]
    origin: Origin | None
    same_questions: SameQuestions
    same_entities: list[str]  # the experiments that had scored any of its test entities when it was registered
    spec: StoredSpec


class QuestionScore(TypedDict):
    """This is how one run answered one held-out question."""

    item: int
    text: str
    options: list[str]
    answer: int
    choice: int  # -1 where the scores are not finite
    generated: str | None  # the model's own words, where it was not given options
    correct: bool
    cause: str | None  # of a wrong answer, where the run recorded how far the question got
    loss: float | None
    scores: list[float]


class SampleQuestion(TypedDict):
    text: str
    options: list[str]
    answer: int


class CostEstimate(TypedDict):
    """It has the fields of `kernel.systems.system.Forecast`."""

    seconds: float
    memory_bytes: int
    cache_bytes: int
    free_bytes: int
    device: str
    precision: str
    engines: dict[str, str]


class Check(TypedDict):
    """This is what `kg exp check` finds."""

    id: str
    registered: bool
    snapshot: str
    runs: int
    questions: dict[Split, int]
    sources: int  # the number of topic entities among the held-out questions
    linked: float | None
    coverage: float | None
    hops: dict[str, float]
    hidden_edges: int
    file: QuestionFileSummary | None
    samples: list[SampleQuestion]
    baselines: Baselines
    estimate: CostEstimate | None
    detectable: dict[str, float]  # the minimum detectable effect, by hypothesis
    warnings: list[str]
    spec: StoredSpec


class RankedPilot(TypedDict):
    """This is one row of `kg exp pilots`."""

    id: str
    rank: int | None
    state: str
    arm: str
    metric: str
    varied: dict[str, Any]
    mean: float | None
    sd: float | None
    seeds: list[int]
    comparable: bool  # whether it has the same questions as the newest pilot
    tripwires: list[str]
