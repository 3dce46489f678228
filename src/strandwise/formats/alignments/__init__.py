"""Multiple alignments and their trees."""
