"""Evidence of gene structure: hints and alignments in GFF, splice junctions, and spliced reads."""
