"""The evidence that a contig has another genetic code than 11, and its prior probability."""

import numpy as np

from strandwise.arrays import Booleans, Floats, Integers

from .codon_pairs import GC_CLASSES, GC_SCALED
from .features import N_TALLIES

# By GC class. Most that have table 4 are rich in AT.
PRIORS = {
    4: np.interp(GC_CLASSES, [0.28, 0.4, 0.5], [0.05, 0.01, 0.003]),
    15: np.interp(GC_CLASSES, [0.4, 0.5], [0.002, 0.0005]),
}
N_HINTS = 2 * (N_TALLIES + 3)  # features of the usual parse; with another there are twice as many
_PRIOR_CONTIGS = 10
_NEAR = np.exp(-0.5 * ((GC_CLASSES[:, None] - GC_CLASSES) / 0.035) ** 2)


def code_features(classes: Integers, *tallies: Floats) -> Floats:
    """For a logistic regression, from the GC classes and one or two parses' tallies."""
    sums = np.hstack(tallies)
    return np.hstack([sums, sums * GC_SCALED[classes, None]])


def prior_log_odds(code: int, classes: Integers, sure: Booleans | None = None) -> Floats:
    """If some contigs are `sure` to have the code, those of like GC content probably do."""
    priors = PRIORS[code]
    if sure is not None:
        found, contigs = (
            _NEAR @ np.bincount(c, None, len(priors)) for c in (classes[sure], classes)
        )
        priors = (found + _PRIOR_CONTIGS * priors) / (contigs + _PRIOR_CONTIGS)
        priors = np.maximum(priors, PRIORS[code] / 4)
    return np.asarray(np.log(priors / (1 - priors))[classes])
