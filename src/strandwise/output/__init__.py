"""Publishing results: whole or not at all, and never in place of the user's own files."""
