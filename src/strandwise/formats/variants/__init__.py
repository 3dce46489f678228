"""Genotypes and heterozygous sites."""
