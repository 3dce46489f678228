"""The gene finder for spliced genes."""
