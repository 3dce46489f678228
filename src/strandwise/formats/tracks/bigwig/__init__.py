"""The bigWig format, by the supplement of Kent et al. (2010)."""
