"""One module for each group of commands. They import heavy modules late, so that `kg` starts fast."""
