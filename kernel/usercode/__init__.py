"""A user's own mechanisms, controls, metrics, retrievers and systems: naming them, freezing them and loading them.

Each kind has an adapter beside its built-in parts. All of them get the user's object from `loading`.
"""
