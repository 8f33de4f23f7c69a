"""These models describe a spec with every default filled in, which is the form that is frozen and run.

Nothing here loads torch. `kernel.resolution` gets from the TOML that a user wrote to this.
"""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PrivateAttr, model_validator

from kernel import metrics
from kernel.metrics.metric import Metric
from kernel.specs import versions
from kernel.specs.settings import Settings
from kernel.usercode.parts import Code, Part, own_part, part_named

FRESH_TINY = "fresh-tiny"  # a small, seeded, untrained backbone that needs no download
HASHED = "hashed"  # node features from character n-grams, which need none either

METHOD = 2  # numbers the rules for controls, splits and verdicts, which change only with a release

Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$")]
Layer = Annotated[int, Field(ge=0)]
Precision = Literal["bf16", "fp16", "fp32"]


class Backbone(Settings):
    model: str = "HuggingFaceTB/SmolLM2-135M"
    """A hub name, a local folder, or "fresh-tiny"."""
    revision: str = "main"
    """Registration pins this to a commit, or to the hash of a folder's files."""
    precision: Literal["auto"] | Precision = "auto"
    """The precision of the frozen weights. "auto" is bf16 where the hardware has it, else fp16 on a GPU, else fp32.

    It is fp32 too for a model that overflows in half precision, or for a small one whose logits are too coarse in it.
    """
    quantization: Literal["none", "8bit", "4bit"] = "none"
    """Whether bitsandbytes quantizes the layers' matrices. In 4 bits, a 7B model takes about 5 GB."""
    chat: bool = True
    """Whether prompts go through the model's chat template, if it has one."""


class Features(Settings):
    model: str = "sentence-transformers/all-MiniLM-L6-v2"
    """A sentence-transformers name or folder, or "hashed" (the default beside "fresh-tiny")."""
    revision: str = "main"
    """Registration pins this to a commit, or to the hash of a folder's files."""
    query_prefix: str = ""
    """The text that the embedder expects before a question. By default, registration fills in the model's own."""
    passage_prefix: str = ""
    """The text that the embedder expects before a node or a fact."""


class Train(Settings):
    steps: int = Field(default=200, ge=0, le=10_000_000)
    """The number of optimiser steps through the model. The core takes 30 unless this is set."""
    batch_size: int = Field(default=16, ge=1, le=4096)
    """The number of questions in each step."""
    learning_rate: float = Field(default=1e-3, gt=0)
    """AdamW's base rate. Gates learn 20 times faster, and each mechanism scales its own parts."""
    unfrozen_rate: float = Field(default=0.1, gt=0)
    """Unfrozen weights learn at this multiple of `learning_rate`."""
    schedule: Literal["constant", "linear"] = "constant"
    """"linear" takes the rate down to zero over the steps."""
    weight_decay: float = Field(default=0.01, ge=0)
    """AdamW's decoupled decay."""
    clip: float = Field(default=1.0, gt=0)
    """The largest gradient norm, per run."""


class Text(Settings):
    style: Literal["structured", "flat", "irrelevant", "in-place"] = "flat"
    """Facts are given as triples ("structured") or sentences ("flat"), or are about other nodes ("irrelevant").

    With "in-place" there are none, and the name that a search found takes the topic's place in the question.
    """
    evidence: Literal["induced", "bridge", "steiner"] = "bridge"
    """Which edges around the linked nodes and the candidates are kept."""
    candidates: int = Field(default=31, ge=1, le=256)
    """How many of the most active retrieved nodes count as possible answers."""
    facts: int = Field(default=24, ge=1, le=2000)
    """The most facts in a prompt."""
    asked: bool = False
    """If the question names relations, keep only their facts, worded in the direction that it names."""


class Lora(Settings):
    rank: int = Field(default=8, ge=1, le=1024)
    """The rank of each update."""
    alpha: int = Field(default=16, ge=1)
    """An update is scaled by alpha / rank."""
    layers: list[Layer] = Field(default_factory=list)
    """The layers to adapt. The default is all."""
    modules: list[str] = Field(default_factory=list)
    """The matrices to adapt in each, such as ["q_proj", "v_proj"]. The default is all."""
    memorise: bool = False
    """Also train on each edge of the graph as a sentence, which fine-tunes its facts into the model."""


class ArmTraits(Settings):
    """This is what an arm's parts declare about it.

    Registration records this, so that later readers load none of them.
    """

    uses_model: bool = False  # whether it runs the spec's language model, or its own
    uses_features: bool = False  # whether it runs the spec's sentence embedder
    injects: bool = False  # whether it adds to the model's hidden states, behind a gate
    injects_graph: bool = False  # whether what it adds comes from the graph
    trains: bool = False
    reads_graph: bool = False  # whether what it computes can depend on the graph
    reads_edges: bool = True  # false if it uses only the evidence's nodes
    warmup_steps: int = 0  # steps that train its retriever or its mechanism alone, before those of [train]
    own_warmup_steps: int = 0  # those of them that train the mechanism
    warmup_batch_size: int = 0
    soft_tokens: int = 0  # places that it keeps for itself at the start of each prompt
    supervision: str = ""  # the labels that it trains on, in words
    endpoint: str = ""  # the address that it sends requests to
    variables: list[str] = Field(default_factory=list)  # of the environment, which it needs: an endpoint's is its key


class MetricTraits(Settings):
    """This is what a user's own metric declares about itself. An open end of its range is None."""

    higher_is_better: bool
    least: float | None
    most: float | None


class FrozenCode(Settings):
    entry: str  # the one of the files that the spec names
    files: dict[str, str]


class TaskTraits(Settings):
    """This is what a task declares about itself, which registration records."""

    questions: str = ""  # in words, such as "two-hop questions from the graph canonical"
    caveat: str = ""  # what a reader of its scores must know
    makes_graph: bool = False  # whether it freezes a graph of its own making, and not the spec's graph


class Arm(Settings):
    system: str = ""
    """What answers the questions, such as "served". The default suits the task. Your own is "FILE.py:FUNCTION"."""
    mechanism: str
    """It is none, core, bridge, subgraph-core, pooled, soft-prompt, text, adapter, lora, oracle, or "FILE.py:CLASS"."""
    control: str = "none"
    """How the graph is corrupted first: one of those below, or your own as "FILE.py:FUNCTION"."""
    retriever: str = ""
    """What finds each question's evidence. The default is the mechanism's choice. Your own is "FILE.py:FUNCTION"."""
    channel: str = ""
    """An oracle feeds the right answer through the mechanism of the arm that this names."""
    layers: list[Layer] = Field(default_factory=list)
    """Inject before these layers, counted from 0. The default is the middle one, or an early one from the topic on."""
    positions: Literal["all", "topic", "answer"] = "answer"
    """Inject at every token, from the question's topic on, or only where an answer token is predicted (the fastest)."""
    gate: Literal["learned"] | float = "learned"
    """Gates start at zero and learn, or are pinned at this number."""
    gate_ramp: int = Field(default=0, ge=0)
    """The number of steps over which a pinned gate opens from zero."""
    unfreeze: list[Layer] = Field(default_factory=list)
    """These layers train too, on fp32 weights."""
    whole_model: bool = False
    """Train every weight of the model, its embeddings and head too."""
    model: str = ""
    """This arm uses this model in place of [backbone]'s."""
    revision: str = "main"
    """The revision of this arm's own model."""
    text: Text | None = None
    """This puts evidence as text before the question. With mechanism = "text" its keys stand directly in the arm."""
    lora: Lora | None = None
    """This adds low-rank updates to the model. With mechanism = "lora" its keys stand directly in the arm."""
    examples: int | None = Field(default=None, ge=0, le=64)
    """The number of worked examples. By default an arm that trains no model gets 4, if answers are free."""
    template: str = ""
    """Your own prompt, with {question} and, for text evidence, {evidence} in it. It ends where the answer starts."""
    chat: bool | None = None
    """This replaces backbone.chat for this arm."""
    source: str = ""
    """The code of your own mechanism, where there is no file for it. Registration moves it to `code`."""
    packs: bool = True
    """Whether runs may be stacked with torch.vmap and replayed. Your own mechanism's are not, unless you say so."""
    probes: list[str] = Field(default_factory=list)
    """These score a trained run again. "off", "alone", an oracle's "swapped" and any in a hypothesis are added."""
    train: Train = Train()
    """These override the keys of [train]. They may also stand directly in the arm."""
    options: dict[str, Any] = Field(default_factory=dict)
    """The mechanism's own settings. They may also stand directly in the arm."""
    retrieval: dict[str, Any] = Field(default_factory=dict)
    """The retriever's own settings. They may also stand directly in the arm."""
    traits: ArmTraits = ArmTraits()
    _code: Mapping[str, Code] = PrivateAttr(default_factory=dict)  # its spec's, which is stored once for all arms

    def with_code(self, code: Mapping[str, Code]) -> Self:
        self._code = code
        return self

    def part(self, key: str) -> str | Part:
        """Return the name of its system, mechanism, control or retriever, or the user's own part that it names."""
        if key == "mechanism" and self.source:
            return Part(self.mechanism, Code.of_source(self.mechanism, self.source))
        return part_named(getattr(self, key), self._code)

    @property
    def tuned_layers(self) -> list[int]:
        """Return the layers in which a run has weights of its own."""
        return sorted({*self.unfreeze, *(self.lora.layers if self.lora else ())})


class Hypothesis(Settings):
    claim: str = ""
    """The hypothesis in your own words, which is shown with its verdict."""
    arm: str
    """An arm, or a probe such as "core:off"."""
    versus: str = ""
    """The arm or probe to compare with."""
    test: Literal["greater", "not-worse", "equivalent", "at-most"] = "greater"
    """"at-most" compares the arm with `bound`, and the other tests compare it with `versus`."""
    metric: str = "accuracy"
    """What the arms are compared by: one of those below, or your own as "FILE.py:FUNCTION"."""
    margin: float = Field(default=0.05, gt=0)
    """The smallest difference that matters. "greater" is supported when the whole interval is above it."""
    bound: float | None = None
    """With the test "at-most", no seed may exceed this."""
    primary: bool = False
    """Primary hypotheses share the 5% error rate. By default only the first is."""

    @property
    def favours_arm(self) -> bool:
        return self.test in ("greater", "not-worse")

    @property
    def targets(self) -> list[str]:
        return [target for target in (self.arm, self.versus) if target]


class Spec(Settings):
    id: Name
    """This names the experiment for good."""
    title: str = ""
    """One line for lists and reports."""
    supersedes: str = ""
    """The id of an experiment that this one corrects or extends. That one stays as it is."""
    seeds: list[Annotated[int, Field(ge=0, lt=2**31)]] = Field(default=[0, 1, 2], min_length=1, max_length=1000)
    """Every arm runs at each of these seeds. Hypotheses need at least three."""
    graph: str = "canonical"
    """The graph whose newest snapshot is frozen at registration."""
    backbone: Backbone = Backbone()
    features: Features = Features()
    task: dict[str, Any]
    train: Train = Train()
    arms: dict[Name, Arm] = Field(min_length=1)
    hypotheses: dict[Name, Hypothesis] = Field(default_factory=dict)
    metrics: list[str] = Field(default_factory=list)
    """Your own metrics to score, each as "FILE.py:FUNCTION". Any that a hypothesis names are added."""
    code: dict[str, FrozenCode] = Field(default_factory=dict)
    """Your own Python files that the spec names, filled in with the files that each of them imports."""
    traits: TaskTraits = TaskTraits()
    metric_traits: dict[str, MetricTraits] = Field(default_factory=dict)
    method: int = METHOD
    """The rules that its verdicts follow. Every new spec has the newest."""
    _code: Mapping[str, Code] = PrivateAttr(default_factory=dict)

    @model_validator(mode="after")
    def _give_the_arms_their_code(self) -> Self:
        self._code = {file: Code.of(each.entry, each.files) for file, each in self.code.items()}
        for arm in self.arms.values():
            arm.with_code(self._code)
        return self

    def own_metrics(self) -> list[Part]:
        return [own_part(name, self._code) for name in self.metrics]

    def metric(self, name: str) -> Metric:
        """Return a metric, built in or the user's own, as this spec's method defines it."""
        return metrics.of(self.model_dump(include={"method", "metric_traits"}))[name]

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> Spec:
        """Read a frozen spec as the database holds it."""
        return cls.model_validate(versions.in_todays_names(versions.completed(dict(stored))))

    def content(self) -> dict[str, Any]:
        """Return the spec as plain data, for comparing and hashing."""
        return versions.without_places(versions.without_traits(self.model_dump(mode="json")))

    def backbone_of(self, arm: str) -> Backbone:
        own = self.arms[arm]
        model = {"model": own.model, "revision": own.revision} if own.model else {}
        return self.backbone.model_copy(update=model | ({} if own.chat is None else {"chat": own.chat}))

    def channel_of(self, arm: str) -> Arm:
        """Return the arm's settings, or for an oracle the same with its channel's mechanism."""
        own = self.arms[arm]
        return own.model_copy(update={"mechanism": self.arms[own.channel].mechanism}) if own.channel else own
