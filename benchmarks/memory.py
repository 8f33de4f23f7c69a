"""Whether the full-size built-in specs fit a small card, found with no GPU.

    python -m benchmarks.memory [CASE...]

Each runs in fp16 on the tests' pretend GPU, with random weights of its models' real shapes, through the queue's own
inline runner. It counts live tensors, so a quarter of the card is held back for what it cannot see: CUDA's context,
the desktop, and the gaps between the allocator's blocks. Matrix products are skipped, so only the sizes mean anything.
"""

import argparse
import gc
import json
import tempfile
from pathlib import Path
from unittest.mock import patch

import torch
import transformers

from benchmarks.engine import QWEN_SHAPE, SMOL
from graphstore.builders import build_canonical
from graphstore.storage import snapshots
from jobs.database import connect
from jobs.ledger import registration
from jobs.queueing import inline
from kernel import orders
from kernel.specs import specfiles
from kernel.training import checkpoints
from tests.kernel.pretend_gpu import Memory, pretend_gpu

USABLE = 0.75
STEPS, QUESTIONS = 3, 128
SHAPES = {
    "Qwen/Qwen2.5-0.5B": QWEN_SHAPE,
    "Qwen/Qwen2.5-1.5B": QWEN_SHAPE
    | {"hidden_size": 1536, "intermediate_size": 8960, "num_hidden_layers": 28, "num_attention_heads": 12},
}
CASES = {"air-5-unfrozen": 8, "wider-unfreeze": 8, "larger-backbone": 11}  # GiB
PRODUCTS = {torch.ops.aten.mm.default, torch.ops.aten.addmm.default, torch.ops.aten.bmm.default}


def without_products(memory, operator, args, kwargs):
    if operator in PRODUCTS:
        return args[-1].new_zeros(*args[-2].shape[:-1], args[-1].shape[-1])
    return operator(*args, **kwargs)


def shaped(name, root):
    if not (folder := root / name).exists():
        config = transformers.AutoConfig.for_model("qwen2", **SHAPES[name])
        transformers.AutoModelForCausalLM.from_config(config, dtype=torch.float16).save_pretrained(folder)
        transformers.AutoTokenizer.from_pretrained(SMOL).save_pretrained(folder)
    return str(folder)


def shortened(name, root):
    """Cut a built-in spec down to a few steps and test questions."""
    written = specfiles.read(specfiles.builtin()[name])
    for table in (written["backbone"], *written["arms"].values()):
        if "model" in table:
            table["model"] = shaped(table["model"], root)
        if table.get("mechanism") == "core":
            table["warmup_steps"] = STEPS
    changes = {
        "train": {"steps": STEPS},
        "task": {"eval_items": QUESTIONS},
        "features": {"model": "hashed"},
    }
    return specfiles.merged(written, changes)


def measure(db, name, gib, root):
    experiment, packs, peaks = registration.register(db, shortened(name, root)), [], {}

    def observe(event):
        if isinstance(event, orders.Checkpointed) and event.step == STEPS:
            runs, items = checkpoints.load(Path(event.path))["place"].tolist()[2:]
            [size] = db.column("SELECT count(*) FROM runs WHERE pack = ?", [event.pack])
            packs.append(f"{size} runs, {runs} × {items} questions at once")
        elif isinstance(event, orders.Finished):
            peaks["scoring"] = max(peaks.get("scoring", 0), card.peak)
        if isinstance(event, orders.Checkpointed):
            card.peak = card.used

    gc.collect()
    with pretend_gpu(USABLE * gib * 2**30) as card, patch.object(Memory, "compute", without_products):
        job = inline.run(db, experiment.id, observe)
    return {"card GiB": gib, "job": job.state, "packs": packs, "scoring GiB": round(peaks["scoring"] / 2**30, 1)}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"default: all of {', '.join(CASES)}")
    names = parser.parse_args().cases or CASES
    if unknown := set(names) - set(CASES):
        parser.error(f"no such case: {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as folder, connect(Path(folder) / "memory.sqlite", create=True) as db:
        snapshots.save(db, "canonical", build_canonical(Path("/")).graph)
        for name in names:
            print(name, json.dumps(measure(db, name, CASES[name], Path(folder)), ensure_ascii=False), flush=True)


if __name__ == "__main__":
    main()
