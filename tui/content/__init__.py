"""What the pages say, worked out from the database and the graph. There are no widgets here."""
