"""Which runs train together, and about how much work each such pack is."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from kernel.orders import Pack, Run
from kernel.prompts import Prompting
from kernel.specs.spec import Spec
from kernel.tasks import task_of
from kernel.tasks.questions import LANGUAGE_MODEL

MOST_RUNS_IN_A_PACK = 16


def group_into_packs(spec: Spec, runs: Iterable[Run]) -> list[list[Run]]:
    """Runs train together when they read the same prompts and differ only in seed, evidence, probes and rate."""
    groups: dict[object, list[Run]] = defaultdict(list)
    free: Any = {"control": True, "channel": True, "probes": True, "train": {"learning_rate"}}
    task = task_of(spec.task)
    for run in runs:
        arm = spec.channel_of(run.arm)
        if task.runner != LANGUAGE_MODEL:
            groups[task.trained_once(arm, run.seed) or run].append(run)
        else:
            groups[(arm.model_dump_json(exclude=free), Prompting.of(arm, run.seed)) if arm.packs else run].append(run)
    packs = []
    for group in groups.values():
        # Each run has its own copy of an unfrozen layer. The queue halves a pack that is still too large.
        most = max(1, MOST_RUNS_IN_A_PACK // max(1, len(spec.arms[group[0].arm].unfreeze)))
        count = -(-len(group) // most)
        packs += [group[i * len(group) // count : (i + 1) * len(group) // count] for i in range(count)]
    return packs


def cost_of(spec: Spec, pack: Pack) -> float:
    """A pack's share of the work, for spreading packs over devices. It is 0 when the pack trains nothing."""
    arm = spec.channel_of(pack.runs[0].arm)
    return len(pack.runs) * max(1, arm.train.steps) * arm.train.batch_size if arm.trains else 0


def needs_device(spec: Spec) -> bool:
    """Whether the experiment must wait for a free GPU or CPU before it starts."""
    return True
