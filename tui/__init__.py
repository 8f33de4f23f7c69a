"""This package is `kgtui`, the workbench as a Textual app. It only ever reaches a job through the database."""
