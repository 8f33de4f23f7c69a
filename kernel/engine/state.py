"""What a pack's checkpoint holds.

Batches and random draws are functions of the seed and the step, so the step stands for the random streams.
"""

import torch

from kernel.engine.pack import PackedRuns
from kernel.engine.stepping import MicrobatchSize, PackStage


def of(stage: PackStage) -> dict[str, torch.Tensor]:
    place = torch.tensor([stage.warmup, stage.done, *stage.microbatch])
    over = not stage.warmup and stage.done == stage.steps  # this file is kept, and the moments would triple it
    state = {name: t for name, t in stage.optimiser.state().items() if not (over and name in ("mean", "square"))}
    tensors = state | {"weights": stage.pack.weights, "place": place}
    return tensors | _buffers(stage.pack)


def restore(saved: dict[str, torch.Tensor], stage: PackStage) -> None:
    warmup, done, *microbatch = saved["place"].tolist()
    restore_run(saved, slice(None), stage.pack)
    if stage.warmup and not warmup:
        stage.done = stage.steps
    elif stage.warmup == warmup:
        stage.done, stage.microbatch = done, MicrobatchSize(*microbatch)
        for name, tensor in stage.optimiser.state().items():
            tensor.copy_(saved.get(name, tensor))


def restore_run(saved: dict[str, torch.Tensor], rows: int | slice, pack: PackedRuns) -> None:
    pack.weights.copy_(saved["weights"][rows])
    for name, buffer in _buffers(pack).items():
        buffer.copy_(saved[name])


def _buffers(pack: PackedRuns) -> dict[str, torch.Tensor]:
    """A user's mechanism may keep running statistics."""
    return dict(pack.channel.named_buffers("buffers")) if pack.channel else {}


def has_steps(saved: dict[str, torch.Tensor]) -> bool:
    """A checkpoint from before the first step holds only the retrievers."""
    return "place" in saved
