"""Trying a backbone at each precision on this device: does it fit, how fast is it, and does it stay finite?"""

import gc
import time
from typing import Any

import psutil
import torch

from kernel import models
from kernel.engine.frozen.attention import AttentionInputs, tree_mask
from kernel.engine.frozen.backbone import Backbone, call_layer
from kernel.engine.frozen.losses import token_losses
from kernel.engine.optimiser import FIRST_SCALE
from kernel.failures import is_out_of_memory
from kernel.specs import spec
from kernel.training import hardware

BATCH, TOKENS = 16, 32
SECONDS = 1.0  # of timed steps, after the first
TEXT = (
    "A package depends on a library, and the library is built from a source package. When the service fails to "
    "start, read its log, check the configuration file, and restart it. Working memory holds a few items for a "
    "few seconds, while attention decides which of them matter. "
)


def trial(model: str, precisions: list[spec.Precision]) -> list[dict[str, Any]]:
    """A row for each precision. The step is one run's, with an addition before the middle layer at all positions."""
    wanted = models.pin(spec.Backbone(model=model), "MODEL")
    models.depth(wanted)
    hardware.prepare_process()
    device, rows = hardware.choose_device("auto"), []
    tokens = torch.tensor(models.Tokenizer(wanted).prompts([TEXT * 16])[0][: BATCH * (TOKENS + 1)]).view(BATCH, -1)
    for precision in precisions:
        row: dict[str, Any] = {
            "model": model,
            "device": hardware.name_of(device),
            "precision": precision,
        }
        try:
            row |= _measure(Backbone(models.load_model(wanted, hardware.DTYPES[precision]), device), tokens.to(device))
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            row["verdict"] = "out of memory"
        rows.append(row)
        gc.collect()
    return rows


def _measure(backbone: Backbone, tokens: torch.Tensor) -> dict[str, Any]:
    device, inputs, labels = backbone.device, tokens[:, :-1], tokens[:, 1:].flatten()
    attending = AttentionInputs(backbone.bias(tree_mask(torch.full_like(inputs, TOKENS))))
    states, arguments = backbone.enter(inputs, torch.arange(TOKENS, device=device).expand(BATCH, -1))
    largest = []

    def through(hidden: torch.Tensor, layers: range) -> torch.Tensor:
        for layer in layers:
            hidden = call_layer(backbone.layers[layer], hidden, arguments[layer], attending)
            largest.append(hidden.detach().abs().max())
        return hidden

    middle = through(states, range(backbone.depth // 2)).requires_grad_()
    if device.type == "cuda":
        torch.cuda.reset_peak_memory_stats(device)
    times: list[float] = []
    while len(times) < 2 or sum(times[1:]) < SECONDS:
        began = time.perf_counter()
        hidden = through(middle, range(backbone.depth // 2, backbone.depth))
        loss = token_losses(backbone, hidden.flatten(0, 1), labels).mean()
        held = psutil.Process().memory_info().rss
        [gradient] = torch.autograd.grad(loss * (FIRST_SCALE if backbone.dtype == torch.float16 else 1), middle)
        finite = bool(gradient.isfinite().all())
        times.append(time.perf_counter() - began)
    return {
        "memory_bytes": torch.cuda.max_memory_allocated(device) if device.type == "cuda" else held,
        "tokens_per_second": BATCH * TOKENS / min(times[1:]),
        "loss": loss.item(),
        "largest_activation": torch.stack(largest).max().item(),
        "verdict": "overflows" if not loss.isfinite() else "stable" if finite else "needs a lower loss scale",
    }
