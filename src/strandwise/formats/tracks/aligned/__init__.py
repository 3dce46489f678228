"""Where the reads of BAM, CRAM and SAM lie."""
