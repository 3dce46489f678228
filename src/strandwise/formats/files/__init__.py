"""Opening input and publishing output, whatever the format."""
