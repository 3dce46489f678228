"""The compiled parts of the optimiser and the sampler.

Nothing here checks an index: `panel.py` and `chain.py` vouch for every array they pass in.
"""
