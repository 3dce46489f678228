"""Which model fits a genome, with no annotation to tell."""
