"""In the evidence toy, a ten-parameter GNN ranks nodes, and a reader answers from the edges that it is handed.

It shows how evidence can lose what the ranker knew. It is NumPy in float64, and needs no graph of the user's.
"""
