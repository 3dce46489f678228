"""Typed in-memory records."""
