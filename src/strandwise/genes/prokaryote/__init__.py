"""The gene finder for bacteria and archaea."""
