"""Model files' JSON, and the observations and results of a user's own model."""
