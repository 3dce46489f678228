"""Tracks as observations: one for each bin, at its coordinates."""
