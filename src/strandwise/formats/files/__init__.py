"""Opening input, and telling what kind of file it is."""
