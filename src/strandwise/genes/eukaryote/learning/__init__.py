"""Fitting models of spliced genes: to an annotation, or to a genome alone."""
