"""These modules work out what the pages say, from the database and the graph. There are no widgets here."""
