"""Compiled scans of DNA. They check no index, so only `genes.strands` calls them."""
