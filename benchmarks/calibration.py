"""Measure how often each rule of the calibration suite is cleanly supported.

    ./run python -m benchmarks.calibration [TRIALS]

Each trial draws a new graph of each shape, and new questions.
"""

import sys
from collections import Counter

from tests.calibration import PROFILES, verdicts_of

if __name__ == "__main__":
    trials, clean = int(sys.argv[1]) if sys.argv[1:] else 20, Counter()
    for profile in PROFILES:
        for trial in range(trials):
            for name, verdict in verdicts_of(profile, trial).items():
                clean[name, profile] += verdict.verdict == "supported" and not verdict.caveat
    print(f"| cleanly supported, of {trials} | {' | '.join(each or 'sparse' for each in PROFILES)} |")
    print("| --- " * (len(PROFILES) + 1) + "|")
    for name in dict.fromkeys(name for name, _ in clean):
        print(f"| {name} | {' | '.join(str(clean[name, each]) for each in PROFILES)} |")
