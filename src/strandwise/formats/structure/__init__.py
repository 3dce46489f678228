"""STRUCTURE's genotype and parameter files."""
