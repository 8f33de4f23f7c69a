"""Users' graphs: reading the files that they have, and writing the ones that other tools read."""
