"""The science: specs, tasks, mechanisms, the training engine and statistics. No SQL, queue or UI."""
