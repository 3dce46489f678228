"""Emissions, as the recursion takes them: looked up by code, or computed a piece at a time."""
