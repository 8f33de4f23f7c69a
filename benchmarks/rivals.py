"""A sweep through `kg jobs submit --wait`, beside the same sweep as an expert would write it.

    python -m benchmarks.rivals [CASE...] [--steps N] [--model NAME] [--compile] [--db FILE]

Each side is a fresh process, timed whole from its start to its last score, and nothing is extrapolated. The model is
SmolLM2-135M on a CPU, and has Qwen2.5-0.5B's shape and random weights on a GPU. Exits with 1 if the two disagree.
"""

import argparse
import multiprocessing
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import torch

from benchmarks import rival_loops
from benchmarks.engine import ALL, ANSWER, SMOL, Case, qwen_shaped, spec_for, submitted
from graphstore.builders import build_canonical
from graphstore.storage import snapshots
from jobs.database import connect
from kernel import models
from kernel.specs.spec import Train
from kernel.tasks import task_of
from kernel.training import hardware
from tests.samples import work_order

# Each has its arm, its rival, and its targets on a CPU and on a GPU.
CASES = {
    "all": (ALL, rival_loops.tuned, {"cpu": 2, "cuda": 4}),
    "answer": (ANSWER, rival_loops.tuned, {"cpu": 4, "cuda": 4}),
    "lora": ({"mechanism": "lora"}, rival_loops.peft_trainer, {"cpu": 2, "cuda": 10}),
}
COMPARED_STEPS, LARGEST_GAP = 20, 0.03


def written_for(name, device, model, steps, questions):
    written = spec_for(Case(device, CASES[name][0], 2, 3, steps), model)
    written["task"] |= {"train_items": 5 * questions, "eval_items": questions}
    if name == "lora":  # It has no control, so its arms are two learning rates.
        written["arms"] = {f"rate-{rate}": CASES[name][0] | {"learning_rate": rate} for rate in (3e-4, 1e-3)}
    return written


def rival(name, written, graph, device, compiles):
    questions = task_of(written["task"]).generate(graph)
    order = replace(work_order(written, graph, questions, device=device), held_out=questions.splits["test"])
    dtype = hardware.DTYPES[hardware.choose_precision("auto", torch.device(device))]
    runs = rival_loops.Runs(order, models.load_model(order.spec.backbone, dtype))
    return CASES[name][1](runs, compiles), runs.spared


def measure(name, graph, device, model, given):
    written = written_for(name, device, model, given.steps, given.questions)
    ours, own_losses = submitted(written, graph)
    began = time.perf_counter()
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        losses, spared = pool.submit(rival, name, written, graph, device, given.compile).result()
    theirs = time.perf_counter() - began - spared
    gap = max(abs(a / b - 1) for a, b in zip(own_losses[:COMPARED_STEPS], losses, strict=False))
    print(
        f"{name}, 6 runs × {given.steps} steps: {ours:.0f} s against {theirs:.0f} s, {theirs / ours:.1f}× "
        f"(target {CASES[name][2][device]}×). The first losses differ by at most {gap:.1%}.",
        flush=True,
    )
    return gap < LARGEST_GAP


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", choices=[*CASES], metavar="CASE", help=f"default: {', '.join(CASES)}")
    parser.add_argument("--steps", type=int, default=Train().steps)
    parser.add_argument("--questions", type=int, default=400, help="to test on; five times as many train")
    parser.add_argument("--compile", action="store_true", help="compile the tuned loop, which pays in long sweeps")
    parser.add_argument("--model", default=SMOL, help="on a GPU, only its tokenizer is used")
    parser.add_argument("--db", type=Path, help="take the canonical graph from here, and do not build it")
    given, device = parser.parse_args(), hardware.choose_device("auto").type
    if given.db:
        with connect(given.db) as db:
            graph = snapshots.load(db, snapshots.resolve(db, "canonical"))
    else:
        graph = build_canonical().graph
    with tempfile.TemporaryDirectory() as folder:
        model = qwen_shaped(folder, given.model) if device == "cuda" else given.model
        agreed = [measure(name, graph, device, model, given) for name in given.cases or CASES]
    sys.exit(0 if all(agreed) else 1)


if __name__ == "__main__":
    main()
