"""Each function here does one piece of work by an accelerated path and by the plain one, and times both."""

import time
import warnings
from collections.abc import Callable
from functools import partial
from itertools import islice
from typing import NamedTuple

import torch
from torch import Tensor

from kernel.engine import costs, optimiser, state
from kernel.engine.pack import EAGER
from kernel.engine.reference import Reference
from kernel.engine.scoring.passes import RunModel
from kernel.engine.stepping import EAGER_STEPS, PackStage
from kernel.selftest.bench import SEEDS, Bench
from kernel.specs.spec import Precision, Train
from kernel.specs.specfiles import Written
from kernel.training import checkpoints, hardware

LAST = len(SEEDS) - 1  # the run that is scored, since the first would pass even if rows were mixed up
FIRST_STEPS = EAGER_STEPS + 1  # in which kernels are compiled and the step is captured, and which are not timed
SMALL_GRADIENT = 0.1  # of the whole one's norm; the error in a smaller part is measured against this much
ANSWER_POSITIONS: Written = {"mechanism": "subgraph-core", "warmup_steps": 0, "layers": [1, 3]}
ALL_POSITIONS: Written = {"mechanism": "pooled", "positions": "all", "layers": [0, 2]}
SEARCH: Written = {"mechanism": "core", "warmup_steps": 4, "layers": [1, 3]}
UNFROZEN: Written = {"mechanism": "pooled", "positions": "all", "layers": [1, 2], "unfreeze": [2, 3]}
LORA: Written = {"mechanism": "lora"}


class Compared(NamedTuple):
    error: float  # the distance between the two results, as a share of the plain one's size
    seconds: float
    plain_seconds: float


class NotRunError(Exception):
    """Jobs do not take this path on this device."""


def _timed[T](device: torch.device, work: Callable[[], T], *, warm: bool = True) -> tuple[T, float]:
    """Libraries set themselves up at the first call, so by default the second one is timed."""
    if warm:
        work()
    torch.ones(1, device=device).item()  # reading a value waits for the device
    began = time.perf_counter()
    result = work()
    torch.ones(1, device=device).item()
    return result, time.perf_counter() - began


def _distance(ours: Tensor, plain: Tensor, size: Tensor | None = None) -> float:
    """The size is by default the plain values' spread, so that a large part which they share hides no error."""
    ours, plain = ours.detach().cpu().double(), plain.detach().cpu().double()
    if ours.shape != plain.shape:
        raise ValueError(f"The result has the shape {list(ours.shape)}, and the plain one {list(plain.shape)}")
    error = torch.dist(ours, plain) / ((plain - plain.mean()).norm() if size is None else size.cpu())
    return float(error.nan_to_num(torch.inf, torch.inf))


def scoring(arm: Written, bench: Bench, precision: Precision) -> Compared:
    """The plain loop takes each option through the whole model, with its prompt."""
    ours = bench.engine(arm, precision)
    plain, evaluator = bench.plain(ours, LAST), ours.held_out.evaluator
    found, seconds = _timed(bench.device, lambda: evaluator.outputs(RunModel(ours.runs, LAST), ours.tables[""]))
    expected, plain_seconds = _timed(bench.device, lambda: plain.score(evaluator.questions, 4))
    tokens = torch.tensor([[len(plain.names[node]) for node in each.option_nodes] for each in evaluator.questions])
    return Compared(_distance(torch.tensor(found.option_scores) / tokens, expected / tokens), seconds, plain_seconds)


def generation(bench: Bench, precision: Precision) -> Compared:
    """Both are made to say the right answers, so that rounding cannot part them at a near tie."""
    ours = bench.engine(SEARCH, precision, free=True)
    plain, evaluator = bench.plain(ours, LAST), ours.held_out.evaluator
    questions, answers = evaluator.questions, plain.gold(evaluator.questions)
    found, expected = dict[tuple[int, int], Tensor](), dict[tuple[int, int], Tensor]()

    def steer(item: int, said: list[int], log_probabilities: Tensor) -> Tensor:
        found[item, len(said)] = log_probabilities
        return torch.full_like(log_probabilities, -torch.inf).index_fill(0, torch.tensor(answers[item][len(said)]), 0)

    @torch.no_grad()
    def plainly() -> None:
        for said in range(max(map(len, answers))):
            going = [item for item, answer in enumerate(answers) if len(answer) > said]
            logits, labels, _ = plain.forward([questions[i] for i in going], [answers[i][: said + 1] for i in going])
            rows = logits[labels >= 0].view(len(going), said + 1, -1)[:, -1].log_softmax(-1).cpu()
            expected.update({(item, said): row for item, row in zip(going, rows, strict=True)})

    evaluator.answering = evaluator.answering._replace(names=None, most_tokens=max(map(len, answers)))
    work = partial(evaluator.outputs, RunModel(ours.runs, LAST), ours.tables[""], adjust=steer)
    seconds, plain_seconds = (_timed(bench.device, each)[1] for each in (work, plainly))
    rows = [torch.stack([each[key] for key in sorted(each)]) for each in (found, expected)]
    return Compared(_distance(*rows), seconds, plain_seconds)


def gradients(arm: Written, bench: Bench, precision: Precision) -> Compared:
    """The error is that of the worst parameter of the worst run."""
    ours = bench.engine(arm, precision)
    stage, errors, plain_seconds = ours.stages[-1], [], 0.0
    work, scale = partial(stage.gradient, stage.schedule[0].to(bench.device)), stage.optimiser.scale
    while stage.optimiser.scaled and scale[0] > 1 and not work()[0].isfinite().all():
        scale /= 2  # as the first steps of a job in fp16 do
    (scaled, _), seconds = _timed(bench.device, work)
    found = ours.runs.named(scaled / scale)
    for run in range(len(SEEDS)):
        plain = bench.plain(ours, run)
        expected, took = _timed(bench.device, partial(_first_gradients, plain))
        least = SMALL_GRADIENT * torch.nn.utils.get_total_norm(expected)
        pairs = zip(plain.weights, expected, strict=True)
        errors += [_distance(found[name][run], each, each.norm().maximum(least)) for name, each in pairs]
        plain_seconds += took
    return Compared(max(errors), seconds, plain_seconds)


def _first_gradients(plain: Reference) -> tuple[Tensor, ...]:
    [batch] = plain.batches(1, plain.arm.train.batch_size)
    return torch.autograd.grad(list(plain.losses(batch).values()), list(plain.weights.values()))


def _train(stage: PackStage, last: int) -> Tensor:
    """Take the steps up to `last`, and return their losses, [runs, steps]."""
    reports = stage.run(last, lambda: False, float("inf"))
    return torch.cat([report.values[:, stage.names.index("loss")] for report in reports], 1)


def _trained(stage: PackStage) -> tuple[Tensor, float]:
    """Return the losses of all the stage's steps, and the seconds of those after the first few."""
    first = _train(stage, FIRST_STEPS)
    rest, seconds = _timed(stage.device, partial(_train, stage, stage.steps), warm=False)
    return torch.cat([first, rest], 1), seconds


def training(bench: Bench, precision: Precision) -> Compared:
    """This is the loss at every step, taken as a job takes them, against one run at a time under torch's AdamW."""
    ours, expected, plain_seconds = bench.engine(UNFROZEN, precision), [], 0.0
    found, seconds = _trained(ours.stages[-1])
    for run in range(len(SEEDS)):
        losses = (step["loss"] for step in bench.plain(ours, run).steps())
        first = list(islice(losses, FIRST_STEPS))
        rest, took = _timed(bench.device, partial(list[float], losses), warm=False)
        expected.append(first + rest)
        plain_seconds += took
    return Compared(_distance(found, torch.tensor(expected)), seconds, plain_seconds)


def _against_eager(bench: Bench, precision: Precision, *, compiles: bool) -> Compared:
    results = []
    for accelerated in (True, False):
        stage = bench.engine(UNFROZEN, precision).stages[-1]
        if compiles and accelerated:
            stage.kernels = stage.kernels.compiled()
        elif not compiles and not accelerated:
            stage.replays = False
        with warnings.catch_warnings(record=True, action="always") as caught:
            results.append(_trained(stage))
        # The engine goes on eagerly when either fails, and eager steps would agree with themselves.
        if accelerated and (stage.kernels is EAGER if compiles else not stage.is_captured):
            causes = [text for each in caught if (text := str(each.message)).startswith("Training without")]
            raise NotRunError(causes[-1].splitlines()[0] if causes else "The engine took its steps eagerly.")
        stage.release()
    (found, seconds), (expected, plain_seconds) = results
    return Compared(_distance(found, expected), seconds, plain_seconds)


def replay(bench: Bench, precision: Precision) -> Compared:
    if bench.device.type != "cuda":
        raise NotRunError("It needs a GPU.")
    return _against_eager(bench, precision, compiles=False)


def compiling(bench: Bench, precision: Precision) -> Compared:
    if not costs.can_compile(bench.device):
        raise NotRunError("It needs Triton and a GPU of sm_80 or later.")
    return _against_eager(bench, precision, compiles=True)


def stepping(bench: Bench, precision: Precision, *, fused: bool) -> Compared:
    """Take random gradients through the optimiser and through torch's. The error is in how far the weights moved."""
    device, size, train = bench.device, 64**2 * bench.size.heads**2 * bench.size.layers + 3, Train(weight_decay=0.1)
    if fused and device.type != "cuda":
        raise NotRunError("It needs a GPU.")
    if fused and not optimiser.fusing_works(device):
        raise NotRunError("torch's fused AdamW fails its trial on this card, so jobs take the eager step.")
    drawn = torch.randn(5, len(SEEDS), size, generator=torch.Generator().manual_seed(0)).to(device)
    first, rates = drawn[0], [0.01 * (1 + run) for run in range(len(SEEDS))]
    settings = torch.tensor(rates, device=device)[:, None], torch.ones(size, device=device), train
    ours = optimiser.Optimiser(first.clone(), *settings, scaled=False, fused=fused * (size - 3))
    rows = [row.clone().requires_grad_() for row in first]
    groups = [{"params": [row], "lr": rate} for row, rate in zip(rows, rates, strict=True)]
    theirs = torch.optim.AdamW(groups, weight_decay=train.weight_decay, foreach=False)

    def by_ours() -> None:
        for gradient in drawn[1:]:
            ours.step(gradient.clone(), torch.ones(1, device=device))

    def plainly() -> None:
        for gradient in drawn[1:]:
            for row, own in zip(rows, gradient.clone(), strict=True):
                row.grad = own
                torch.nn.utils.clip_grad_norm_(row, train.clip)
            theirs.step()

    seconds, plain_seconds = (_timed(device, each)[1] for each in (by_ours, plainly))
    return Compared(_distance(ours.weights - first, torch.stack(rows) - first), seconds, plain_seconds)


def resuming(bench: Bench, precision: Precision) -> Compared:
    """A pack is saved part of the way, and a new one goes on from the file. Its time includes writing and reading."""
    undisturbed, resumed = (bench.engine(UNFROZEN, precision).stages[-1] for _ in range(2))
    _train(undisturbed, FIRST_STEPS)

    def through_the_file() -> None:
        state.restore(checkpoints.load(checkpoints.write(bench.folder, 0, state.of(undisturbed))), resumed)
        _train(resumed, resumed.steps)

    seconds = _timed(bench.device, through_the_file, warm=False)[1]
    plain_seconds = _timed(bench.device, partial(_train, undisturbed, undisturbed.steps), warm=False)[1]
    return Compared(_distance(resumed.pack.weights, undisturbed.pack.weights), seconds, plain_seconds)


def spilling(bench: Bench, precision: Precision) -> Compared:
    """This is a step's gradient with the cached states in a file, against the same with them in memory."""
    stage, results = bench.engine(ANSWER_POSITIONS, precision).stages[-1], []
    cache, items = stage.inputs.cache, stage.schedule[0].to(bench.device)
    for room in (hardware.free_memory(bench.device), 0):
        cache.hidden, cache.kv_cache, cache.spilled = {}, {}, False
        cache.fill(most_memory=room)
        if cache.spilled == bool(room):
            raise NotRunError("Too little memory is free to compare with." if room else "Nothing went to disk.")
        results.append(_timed(bench.device, lambda: stage.gradient(items)[0]))
    (expected, plain_seconds), (found, seconds) = results
    return Compared(_distance(found, expected), seconds, plain_seconds)
