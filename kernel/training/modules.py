"""This stage trains one ordinary `nn.Module` with torch's AdamW."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator

import torch
from torch import Tensor, nn

from kernel.specs.spec import Train
from kernel.training.loop import REPORT_SECONDS, Report


class ModuleStage:
    def __init__(self, module: nn.Module, name: str, loss: Callable[[int], Tensor], train: Train) -> None:
        """`loss` gives the loss of a step from its number, so that a resumed stage sees the same batches."""
        self.module, self.names, self.loss, self.train = module, [name], loss, train
        self.steps, self.done = train.steps, 0
        self.optimiser = torch.optim.AdamW(module.parameters(), weight_decay=train.weight_decay, fused=True)

    def run(self, last: int, stopping: Callable[[], bool], due: float) -> Iterator[Report]:
        self.module.train()
        while self.done < last:
            first, losses, until = self.done + 1, [self._step()], time.monotonic() + REPORT_SECONDS
            while self.done < last and time.monotonic() < min(until, due) and not stopping():
                losses.append(self._step())
            yield Report(first, torch.stack(losses).cpu()[None, None])
            if stopping() or time.monotonic() >= due:
                return

    def _step(self) -> Tensor:
        loss = self.loss(self.done)
        self.optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self.module.parameters(), self.train.clip)
        factor = 1 - self.done / self.steps if self.train.schedule == "linear" else 1
        self.optimiser.param_groups[0]["lr"] = self.train.learning_rate * factor
        self.optimiser.step()
        self.done += 1
        return loss.detach()

    def release(self) -> None:
        self.optimiser.zero_grad()

    def state(self) -> dict[str, Tensor]:
        moments = self.optimiser.state_dict()["state"]
        tensors = {f"optimiser/{i}/{key}": value for i, each in moments.items() for key, value in each.items()}
        return tensors | {"done": torch.tensor(self.done), **self.module.state_dict()}

    def restore(self, saved: dict[str, Tensor]) -> None:
        self.done = int(saved["done"])
        self.module.load_state_dict({name: saved[name] for name in self.module.state_dict()})
        moments: dict[int, dict[str, Tensor]] = defaultdict(dict)
        for name in (name for name in saved if name.startswith("optimiser/")):
            _, index, key = name.split("/")
            moments[int(index)][key] = saved[name]
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": dict(moments)})
