"""Files to records and back, a module a format."""
