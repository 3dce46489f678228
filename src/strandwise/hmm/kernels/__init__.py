"""The compiled recursions. Importing a module here imports Numba, so callers do it late.

Nothing here checks an index: `strandwise.hmm.lattice` vouches for every array it passes in.
"""
