"""Trying a backbone at each precision on this device: does it fit, how fast is it, and does it stay finite?"""

import gc
import time
from functools import partial
from typing import Any

import psutil
import torch

from kernel import models
from kernel.engine import proof
from kernel.engine.frozen import plain
from kernel.engine.frozen.backbone import Backbone
from kernel.engine.frozen.losses import cross_entropy
from kernel.engine.optimiser import FIRST_SCALE
from kernel.failures import is_out_of_memory
from kernel.specs import spec
from kernel.tokenizer import Tokenizer
from kernel.training import hardware

BATCH, TOKENS = 16, 32
SECONDS = 1.0  # of timed steps, after the first


def trial(model: str, precisions: list[spec.Precision]) -> list[dict[str, Any]]:
    """Return a row for each precision. A step is a pass through the whole model, and back to its middle layer."""
    wanted = models.pin(spec.Backbone(model=model), "MODEL")
    models.depth(wanted)
    hardware.prepare_process()
    device, rows = hardware.choose_device("auto"), []
    tokens = torch.tensor(Tokenizer(wanted).texts([proof.ORDINARY_TEXT * 16])[0][: BATCH * (TOKENS + 1)]).view(
        BATCH, -1
    )
    for precision in precisions:
        row: dict[str, Any] = {
            "model": model,
            "device": hardware.name_of(device),
            "precision": precision,
        }
        try:
            row |= _measure(Backbone(models.load_model(wanted, hardware.DTYPES[precision], device)), tokens.to(device))
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            row["verdict"] = "out of memory"
        rows.append(row)
        gc.collect()
    return rows


def _measure(backbone: Backbone, tokens: torch.Tensor) -> dict[str, Any]:
    device, inputs, labels = backbone.device, tokens[:, :-1], tokens[:, 1:].flatten()
    largest, middle = [], list[torch.Tensor]()

    def entering(layer: int, hidden: torch.Tensor) -> torch.Tensor:
        largest.append(hidden.detach().abs().max())
        middle[:] = [hidden.requires_grad_()] if layer == backbone.depth // 2 else middle
        return hidden

    edits = {module: partial(entering, layer) for layer, module in enumerate(backbone.layers)}
    if device.type == "cuda":
        torch.cuda.reset_peak_memory_stats(device)
    times: list[float] = []
    while len(times) < 2 or sum(times[1:]) < SECONDS:
        began = time.perf_counter()
        with plain.editing(edits):
            loss = cross_entropy(backbone.model(input_ids=inputs, use_cache=False).logits.flatten(0, 1), labels).mean()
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
