"""Genes of contigs from many species, with one model of them all."""
