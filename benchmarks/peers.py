"""Two more comparisons on the CPU, with SmolLM2-135M: `python -m benchmarks.peers [gretriever] [text]`.

`gretriever` needs torch-geometric, which kg itself does not.
"""

import statistics
import sys
import time
from dataclasses import replace

import torch

from benchmarks.engine import SMOL, Case, spec_for, time_ours
from graphstore.builders import build_canonical
from kernel import models
from kernel.engine import sweep
from kernel.engine.reference import Reference
from kernel.orders import Finished
from kernel.training import hardware
from tests.samples import work_order

STEPS = 12
QUESTIONS, PLAIN_QUESTIONS = 100, 12


def report(what, ours, theirs, target):
    print(f"{what}: {1000 * ours:.0f} ms against {1000 * theirs:.0f} ms, {theirs / ours:.1f}× (target {target}×)")


def gretriever(graph, dtype):
    """One graph token from a two-layer GNN of the same width, on the same batches, with the model frozen."""
    from torch_geometric.data import Batch, Data
    from torch_geometric.llm.models import LLM, GRetriever
    from torch_geometric.nn import GAT

    order = work_order(spec_for(Case("cpu", {"mechanism": "soft-prompt", "tokens": 1}, 1, 1, STEPS), SMOL), graph)
    order = replace(order, held_out=order.held_out[:2])
    _, ours, _ = time_ours(order)
    torch.use_deterministic_algorithms(False)
    plain = Reference(order, order.packs[0].runs[0], models.load_model(order.spec.backbone, dtype))
    language = LLM(SMOL, num_params=1, dtype=dtype).requires_grad_(False)
    peer = GRetriever(language, GAT(plain.features.shape[1], 64, num_layers=2, out_channels=64))
    optimiser, times = torch.optim.AdamW([w for w in peer.parameters() if w.requires_grad], fused=True), []
    for questions in plain.batches(STEPS, 16):
        shown = [plain.evidence[id(question)] for question in questions]
        batch = Batch.from_data_list([Data(plain.features[e.nodes], torch.tensor(e.edges[:, [0, 2]].T)) for e in shown])
        began = time.perf_counter()
        texts, labels = [q.text for q in questions], [q.options[q.answer] for q in questions]
        optimiser.zero_grad()
        peer(texts, batch.x, batch.edge_index, batch.batch, labels).backward()
        optimiser.step()
        times.append(time.perf_counter() - began)
    report("A graph soft-prompt step against GRetriever's", ours, statistics.median(times[2:]), 2)


def text(graph, dtype):
    """Ours includes loading the model and retrieving. Theirs is the passes alone, a question's options in a batch."""
    order = work_order(spec_for(Case("cpu", {"mechanism": "text"}, 1, 1, 0), SMOL), graph)
    order, events, began = replace(order, held_out=order.held_out[:QUESTIONS]), [], time.perf_counter()
    sweep.run(order, events.append)
    ours = (time.perf_counter() - began) / QUESTIONS
    torch.use_deterministic_algorithms(False)
    plain = Reference(order, order.packs[0].runs[0], models.load_model(order.spec.backbone, dtype))
    plain.score(order.held_out[:1], 1)
    began = time.perf_counter()
    expected = plain.score(order.held_out[:PLAIN_QUESTIONS], 1)
    report("Scoring 8 options after retrieved text", ours, (time.perf_counter() - began) / PLAIN_QUESTIONS, 5)
    [finished] = [event for event in events if isinstance(event, Finished)]
    gap = torch.dist(torch.tensor(finished.predictions[""].option_scores[:PLAIN_QUESTIONS]), expected) / expected.norm()
    print(f"Prompts have {finished.metrics['prompt_tokens']:.0f} tokens. The scores differ by {gap:.1%}.")


if __name__ == "__main__":
    precision = hardware.DTYPES[hardware.choose_precision("auto", torch.device("cpu"))]
    for name in sys.argv[1:] or ["gretriever", "text"]:
        {"gretriever": gretriever, "text": text}[name](build_canonical().graph, precision)
