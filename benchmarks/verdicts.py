"""Measure how often a hypothesis is supported when the truth is known.

./run python -m benchmarks.verdicts
"""

from tests.simulation import NO_MARGIN, intervals, share_supported

TRIALS = 10_000
RELATED = {"entities": 40, "related": 10, "own_sd": 1.0}
WORLDS = {
    "3 seeds × 400 entities, runs alike": {},
    "the same, runs differ with an SD of 0.015": {"seed_sd": 0.015},
    "the same, with an SD of 0.04": {"seed_sd": 0.04},
    "5 seeds × 400 entities, with an SD of 0.04": {"seeds": 5, "seed_sd": 0.04},
    "3 seeds × 40 entities × 10 related questions": RELATED,
}

if __name__ == "__main__":
    print("| design | no effect | no effect, and no margin | 10-point effect |\n| --- | --- | --- | --- |")
    for name, world in WORLDS.items():
        null, real = intervals(TRIALS, **world), intervals(TRIALS, gain=0.1, **world)
        shares = f"{share_supported(null):.1%} | {share_supported(null, NO_MARGIN):.1%} | {share_supported(real):.0%}"
        print(f"| {name} | {shares} |")
