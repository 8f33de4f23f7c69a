"""This package answers the questions that a person asks of a graph.

The command and the app both show what these return.
"""
