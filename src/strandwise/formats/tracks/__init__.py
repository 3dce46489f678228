"""Reads, peaks and signal along a genome."""
