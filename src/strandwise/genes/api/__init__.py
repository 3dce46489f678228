"""The public calls. Imports bound the time of a small genome, so each loads only what it needs."""
