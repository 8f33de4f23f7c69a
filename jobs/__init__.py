"""This package holds the ledger of experiments, the queue and its worker, planning and reports."""
