"""These types describe a frozen spec as the database holds it: plain dicts, which need no pydantic to read.

Each one has the fields of the model in `kernel.specs.spec` that it is named after, and a test holds them equal.
"""

from typing import Any, Literal, TypedDict


class StoredBackbone(TypedDict):
    model: str
    revision: str
    precision: Literal["auto", "bf16", "fp16", "fp32"]
    quantization: Literal["none", "8bit", "4bit"]
    chat: bool


class StoredFeatures(TypedDict):
    model: str
    revision: str
    query_prefix: str
    passage_prefix: str


class StoredTrain(TypedDict):
    steps: int
    batch_size: int
    learning_rate: float
    unfrozen_rate: float
    schedule: Literal["constant", "linear"]
    weight_decay: float
    clip: float


class StoredText(TypedDict):
    style: Literal["structured", "flat", "irrelevant", "in-place"]
    evidence: Literal["induced", "bridge", "steiner"]
    candidates: int
    facts: int
    asked: bool


class StoredLora(TypedDict):
    rank: int
    alpha: int
    layers: list[int]
    modules: list[str]
    memorise: bool


class StoredArmTraits(TypedDict):
    uses_model: bool
    uses_features: bool
    injects: bool
    injects_graph: bool
    trains: bool
    reads_graph: bool
    reads_edges: bool
    warmup_steps: int
    own_warmup_steps: int
    warmup_batch_size: int
    soft_tokens: int
    supervision: str
    endpoint: str
    variables: list[str]


class StoredMetricTraits(TypedDict):
    higher_is_better: bool
    least: float | None
    most: float | None


class StoredFrozenCode(TypedDict):
    entry: str
    files: dict[str, str]


class StoredTaskTraits(TypedDict):
    questions: str
    caveat: str
    makes_graph: bool


class StoredArm(TypedDict):
    system: str
    mechanism: str
    control: str
    retriever: str
    channel: str
    layers: list[int]
    positions: Literal["all", "topic", "answer"]
    gate: Literal["learned"] | float
    gate_ramp: int
    unfreeze: list[int]
    whole_model: bool
    model: str
    revision: str
    text: StoredText | None
    lora: StoredLora | None
    examples: int | None
    template: str
    chat: bool | None
    source: str
    packs: bool
    probes: list[str]
    train: StoredTrain
    options: dict[str, Any]
    retrieval: dict[str, Any]
    traits: StoredArmTraits


class StoredHypothesis(TypedDict):
    claim: str
    arm: str
    versus: str
    test: Literal["greater", "not-worse", "equivalent", "at-most"]
    metric: str
    margin: float
    bound: float | None
    primary: bool


class StoredSpec(TypedDict):
    id: str
    title: str
    supersedes: str
    seeds: list[int]
    graph: str
    backbone: StoredBackbone
    features: StoredFeatures
    task: dict[str, Any]
    train: StoredTrain
    arms: dict[str, StoredArm]
    hypotheses: dict[str, StoredHypothesis]
    metrics: list[str]
    code: dict[str, StoredFrozenCode]
    traits: StoredTaskTraits
    metric_traits: dict[str, StoredMetricTraits]
    method: int
