"""FASTA, 2bit and GenBank."""
