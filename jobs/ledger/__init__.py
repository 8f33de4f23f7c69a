"""The ledger records what was registered and what came of it: experiments, questions, runs, metrics and verdicts."""
