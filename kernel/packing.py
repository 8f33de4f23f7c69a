"""Which runs train together, and what each such pack needs. Each arm's system decides."""

from collections import defaultdict
from collections.abc import Hashable, Iterable

from kernel.orders import Pack, Run
from kernel.specs.spec import Spec
from kernel.systems import system_of


def group_into_packs(spec: Spec, runs: Iterable[Run]) -> list[list[Run]]:
    groups: dict[Hashable, list[Run]] = defaultdict(list)
    for run in runs:
        groups[spec.arms[run.arm].system, system_of(spec, run.arm).pack_key(spec, run)].append(run)
    packs = []
    for group in groups.values():
        count = -(-len(group) // system_of(spec, group[0].arm).most_runs(spec.arms[group[0].arm]))
        packs += [group[i * len(group) // count : (i + 1) * len(group) // count] for i in range(count)]
    return packs


def cost_of(spec: Spec, pack: Pack) -> float:
    """Return a pack's share of the work, for spreading packs over devices. It is 0 when the pack trains nothing."""
    return sum(system_of(spec, run.arm).cost(spec.arms[run.arm]) for run in pack.runs)


def needs_device(spec: Spec) -> bool:
    """Say whether the experiment must wait for a free GPU or CPU before it starts."""
    return any(system_of(spec, name).needs_device(arm) for name, arm in spec.arms.items())
