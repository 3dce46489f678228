"""Text tables: one resolver, and a declaration for each kind."""
