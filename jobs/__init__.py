"""The ledger of experiments, runs and verdicts; the queue; and the worker."""
