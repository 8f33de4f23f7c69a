"""The engine beside the plain reference loop: same model, precision, batches and steps, in one run.

    python -m benchmarks.engine [CASE...] [--root DIR] [--tokenizer NAME] [--submit]

Ours is a whole sweep, timed from the work order to the last score. The plain loop does the same work for
every run and step, so it is timed on one run's first steps and first test questions, and multiplied out.
"""

import argparse
import json
import statistics
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import torch
import transformers

from benchmarks.graphs import kg, seconds
from graphstore.builders import build_canonical
from graphstore.storage import snapshots
from jobs.database import connect
from kernel import models, orders
from kernel.engine import sweep
from kernel.engine.reference import Reference
from kernel.specs import specfiles
from kernel.systems.language_model import forecast
from kernel.training import hardware
from kg import Workbench
from tests.samples import work_order

SMOL = "HuggingFaceTB/SmolLM2-135M"
QWEN_SHAPE = {
    "vocab_size": 151_936,
    "hidden_size": 896,
    "intermediate_size": 4864,
    "num_hidden_layers": 24,
    "num_attention_heads": 14,
    "num_key_value_heads": 2,
    "tie_word_embeddings": True,
}
CONTROLS = ["none", "randomized", "shuffled-types", "rewired"]


class Case(NamedTuple):
    device: str
    arm: dict
    arms: int
    seeds: int
    steps: int
    step_target: float | None = None
    sweep_target: float | None = None
    precision: str = "auto"
    memory_gb: float | None = None


ALL = {"mechanism": "pooled", "positions": "all"}
ANSWER = {"mechanism": "pooled", "positions": "answer"}
CORE = {"mechanism": "subgraph-core", "warmup_steps": 0}
UNFROZEN = ALL | {"unfreeze": [12]}
CASES = {
    "gpu-all": Case("cuda", ALL, 4, 3, 2000, step_target=40, sweep_target=20),
    "gpu-answer": Case("cuda", ANSWER, 4, 3, 2000, step_target=60),
    "gpu-alone": Case("cuda", ALL, 1, 1, 500, step_target=8),
    "gpu-core": Case("cuda", CORE, 4, 3, 2000),
    "gpu-unfrozen": Case("cuda", UNFROZEN, 4, 3, 500),
    "gpu-fp16-8gb": Case("cuda", UNFROZEN, 4, 3, 200, precision="fp16", memory_gb=8),
    "cpu-all": Case("cpu", ALL, 2, 3, 200, sweep_target=3),
    "cpu-answer": Case("cpu", ANSWER, 2, 3, 200, sweep_target=8),
    "cpu-core": Case("cpu", CORE, 2, 3, 200, sweep_target=8),
    "cpu-unfrozen": Case("cpu", ALL | {"unfreeze": [15]}, 2, 3, 200, sweep_target=3),
}
MATRIX_SIZE = {"cuda": 8192, "cpu": 2048}
PLAIN_STEPS = {"cuda": 40, "cpu": 30}
PLAIN_QUESTIONS = {"cuda": 128, "cpu": 16}
PLAIN_QUESTIONS_AT_ONCE = {"cuda": 16, "cpu": 2}


def qwen_shaped(folder, tokenizer):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model("qwen2", **QWEN_SHAPE)
    with torch.device("cuda"):
        transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).save_pretrained(folder)
    transformers.AutoTokenizer.from_pretrained(tokenizer).save_pretrained(folder)
    return folder


def spec_for(case, model):
    return {
        "id": "benchmark",
        "seeds": list(range(case.seeds)),
        "backbone": {"model": model, "precision": case.precision},
        "features": {"model": "hashed"},
        "task": {"kind": "two-hop", "train_items": 2000, "eval_items": 400},
        "train": {"steps": case.steps, "batch_size": 16},
        "arms": {control: case.arm | {"control": control} for control in CONTROLS[: case.arms]},
        "hypotheses": {},
    }


def submitted(written, graph):
    """Time a sweep as a user runs it, from registering to the verdict. Also return its first run's losses."""
    hypotheses = {"H1": dict(zip(("arm", "versus"), written["arms"], strict=False))}
    with tempfile.TemporaryDirectory() as folder:
        path, spec = Path(folder, "experiments.sqlite"), Path(folder, "spec.toml")
        with connect(path, create=True) as db:
            snapshots.save(db, "canonical", graph)
        spec.write_text(specfiles.as_toml(written | {"hypotheses": hypotheses}))
        try:
            took = seconds(lambda: kg("--db", path, "jobs", "submit", spec, "--wait"))
            first = (next(iter(written["arms"])), written["seeds"][0], "loss")
            with Workbench(path) as bench:
                rows = bench.rows(written["id"], "curves")
                return took, [row["value"] for row in rows if (row["arm"], row["seed"], row["metric"]) == first]
        finally:
            kg("--db", path, "worker", "stop")


def time_ours(order):
    """The sweep's seconds, the seconds per run-step over its second half, and the first run's losses."""
    marks, losses, began = [], [], time.perf_counter()

    def emit(event):
        if isinstance(event, orders.Metrics):
            losses.extend(event.values[0][event.names.index("loss")])
            marks.append((time.perf_counter(), len(losses)))
        elif isinstance(event, orders.Progress) and event.activity not in stages:
            stages[event.activity] = round(time.perf_counter() - began, 1)

    stages = {}
    sweep.run(order, emit)
    whole = time.perf_counter() - began
    print(f"  stages began at {stages}", file=sys.stderr)
    (start, first), (end, last) = next(mark for mark in marks if mark[1] >= len(losses) // 2), marks[-1]
    return whole, (end - start) / (last - first) / len(order.packs[0].runs), losses


def time_plain(order, dtype):
    torch.use_deterministic_algorithms(False)  # a plain loop would not pay for that
    runs, began = order.packs[0].runs, time.perf_counter()
    plain = Reference(order, runs[0], models.load_model(order.spec.backbone, dtype), order.device)
    marks, losses = [time.perf_counter()], []
    for _, step in zip(range(PLAIN_STEPS[order.device]), plain.steps(), strict=False):
        losses.append(step["loss"])
        marks.append(time.perf_counter())
    step = statistics.median(after - before for before, after in pairwise(marks[2:]))
    questions, at_once = order.held_out[: PLAIN_QUESTIONS[order.device]], PLAIN_QUESTIONS_AT_ONCE[order.device]
    plain.score(questions[:at_once], at_once)
    scoring = time.perf_counter()
    plain.score(questions, at_once)
    scoring = (time.perf_counter() - scoring) * len(order.held_out) / len(questions)
    # Every run is scored with the graph on. With it off, frozen runs share one pass.
    passes = len(runs) + (len(runs) if plain.arm.unfreeze else 1)
    return marks[0] - began + len(runs) * plain.arm.train.steps * step + passes * scoring, step, losses


def operations(order):
    """Count those of one run's step, in matrix products on real tokens: forward, and backward to the inputs."""
    arm = order.spec.channel_of(order.packs[0].runs[0].arm)
    right = [q._replace(options=[q.options[q.answer]]) for q in order.train]
    costs = forecast.Work(order.spec.backbone, 0, 0, right).costs
    unfrozen = costs.layer * len(arm.unfreeze) * (costs.lengths.prompt + costs.lengths.answer)  # the weights' gradients
    return costs.of_step(arm, 1, warmup=False)[1] + arm.train.batch_size * unfrozen


def measure(case, model, graph, submit):
    written, device = spec_for(case, model), torch.device(case.device)
    order = work_order(written, graph, device=case.device)
    # Another process would not have the memory cap, and a verdict needs two arms.
    as_user = submitted(written, graph)[0] if submit and case.arms > 1 and not case.memory_gb else None
    precision = hardware.choose_precision(case.precision, device)
    dtype = hardware.DTYPES[precision]
    if device.type == "cuda":
        hardware.reclaim()
        torch.cuda.reset_peak_memory_stats()
        total = torch.cuda.get_device_properties(device).total_memory
        torch.cuda.set_per_process_memory_fraction(case.memory_gb * 1e9 / total if case.memory_gb else 1.0)
    whole, step, losses = time_ours(order)
    peak = torch.cuda.max_memory_reserved() / 1e9 if device.type == "cuda" else None
    plain_seconds, plain_step, plain_losses = time_plain(order, dtype)
    rate = hardware.matrix_rate(device, dtype, *[MATRIX_SIZE[device.type]] * 3)
    gap = max(abs(ours / theirs - 1) for ours, theirs in zip(losses, plain_losses, strict=False))
    return hardware.started(device, precision).environment | {
        "ms per run-step": [round(1000 * step, 3), round(1000 * plain_step, 1)],
        "sweep seconds": [round(whole, 1), round(plain_seconds)],
        "step speed-up": [round(plain_step / step, 1), case.step_target],
        "sweep speed-up": [round(plain_seconds / whole, 1), case.sweep_target],
        "submitted: seconds, speed-up": as_user and [round(as_user, 1), round(plain_seconds / as_user, 1)],
        "largest loss gap": round(gap, 4),
        "losses agree": gap < 0.03,
        "peak GB": peak and round(peak, 1),
        "matrix TFLOP/s": round(rate / 1e12, 2),
        "share of that reached": round(operations(order) / step / rate, 2),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"default: all for this device, of {', '.join(CASES)}")
    parser.add_argument("--root", type=Path, default=Path("/"), help="the file system whose graph is asked about")
    parser.add_argument("--tokenizer", default=SMOL, help="for the Qwen-shaped model, whose weights are random")
    parser.add_argument("--submit", action="store_true", help="also time each sweep through `kg jobs submit --wait`")
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(CASES):
        parser.error(f"no such case: {', '.join(unknown)}")
    device = hardware.choose_device("auto").type
    names = arguments.cases or [name for name, case in CASES.items() if case.device == device]
    graph, agreed = build_canonical(arguments.root).graph, True
    print("Pairs are [ours, plain loop], or [measured, target].")
    with tempfile.TemporaryDirectory() as folder:
        on_gpu = any(CASES[name].device == "cuda" for name in names)
        backbones = {"cpu": SMOL, "cuda": on_gpu and qwen_shaped(folder, arguments.tokenizer)}
        for name in names:
            result = measure(CASES[name], backbones[CASES[name].device], graph, arguments.submit)
            agreed &= result["losses agree"]
            print(name, json.dumps(result), flush=True)
    sys.exit(0 if agreed else 1)


if __name__ == "__main__":
    main()
