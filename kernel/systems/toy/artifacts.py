"""This module exports a finished toy as an NPZ for each seed, and one JSON of curves, metrics and evidence."""

import io
import json
from typing import Any

import numpy as np

from kernel.systems.toy import graphs, model, symbolic_reader
from kernel.systems.toy.options import ToyOptions
from kernel.tasks.toy import SIZES

Data = dict[str, Any]


def files(arms: dict[str, Data], curves: dict[int, Data]) -> dict[str, bytes]:
    """`arms` holds each arm's options, and its recorded mean, sd and runs. `curves` is by seed."""
    result, seeds = {}, {}
    records: Data = {"records": [], "steiner_records": []}
    for run in next(iter(arms.values()))["runs"]:
        seed = run["seed"]
        weights = np.array([run["metrics"][f"weight/{index}"] for index in range(model.WEIGHTS)])
        drawn = {split: graphs.draw(seed, split) for split in SIZES}
        logits = {
            edges: model.forward(weights, graphs.altered(drawn["test"], edges)).logits
            for edges in ("intact", "reversed", "removed")
        }
        arrays: Data = {f"{split}_{name}": part for split in SIZES for name, part in drawn[split]._asdict().items()}
        arrays |= {f"logits_{edges}": each for edges, each in logits.items()}
        np.savez_compressed(file := io.BytesIO(), weights=weights, **arrays)
        result[f"seed-{seed}.npz"] = file.getvalue()
        seeds[seed] = {"curves": curves[seed], "gate_probabilities": model.gate_probabilities(weights).tolist()}
        for name, arm in arms.items():
            options = ToyOptions(**arm["options"])
            if options.evidence == "none" or options.reader != "symbolic":
                continue
            shown = graphs.altered(drawn["test"], options.edges)
            for index, prompt in enumerate(
                symbolic_reader.prompts(shown, logits[options.edges], options.evidence, options.k)
            ):
                records["steiner_records" if options.evidence == "steiner" else "records"].append(
                    {
                        "seed": seed,
                        "arm": name,
                        "graph": index,
                        "prompt": prompt._asdict(),  # only this may ever go to a reader
                        "answer": symbolic_reader.traverse(prompt),
                        "gold": np.flatnonzero(shown.labels[index]).tolist(),
                    }
                )
    return result | {"results.json": json.dumps({"arms": arms, "seeds": seeds} | records).encode()}
