"""Which terms a model needs. One that the data don't show would only add to the error."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from strandwise.arrays import Floats
from strandwise.data.runs import FIRST_RARE

from ..fitting.bootstrap import Fitted
from ..fitting.optimiser import ChainOptimum, Objective
from ..models.clusters import REACHES
from ..models.heterogeneity import Heterogeneous, Terms

SAMPLE = 300_000  # steps, or about as many differences
ROUGH = 0.05  # the tolerance of the fits on the way
_GLANCE = 0.03  # of the gain that a term needs: the tolerance of a first look at it
# The log-likelihood that a term must gain: a first, and more for each parameter.
_ENTRY, _EACH = 3.0, 1.5
# And for each difference. Genealogies are not quite Markov, which alone gains half as much.
MISFIT = 2e-4
# Classes of distance in which only clusters can account for an excess. The others are tried last.
_NEAR_CLASSES = 3
_MIN_STRETCHES = 20
_FAR = 2.0  # below its start, where the likelihood is flat in the logarithm of a time


def model_of(fit: Fitted | Objective) -> Heterogeneous:
    assert isinstance(fit.model, Heterogeneous)
    return fit.model


def _stretches(objective: Objective) -> int:
    return sum(map(len, objective.steps))


def _scores(objective: Objective, parameters: Floats) -> Floats:
    """Each stretch's gradient of the log-likelihood."""
    steps = [[stretch] for block in objective.steps for stretch in block]
    return -objective._replace(steps=steps).at(parameters).gradients


class Candidate(NamedTuple):
    """A rough fit, to at most SAMPLE steps."""

    objective: Objective
    optimum: ChainOptimum

    @classmethod
    def of(
        cls, objective: Objective, start: Floats | None = None, tolerance: float = ROUGH
    ) -> "Candidate":
        """Near the optimum, the variance of the stretches' scores is a good first curvature."""
        curvature = None
        if start is not None and _stretches(objective) >= _MIN_STRETCHES:
            scores = _scores(objective, start)
            curvature = np.cov(scores.T) * len(scores) / objective.weight + np.eye(len(start))
        return cls(objective, objective.maximise(start, curvature, tolerance * objective.weight))

    @property
    def model(self) -> Heterogeneous:
        return model_of(self.objective)

    def objective_with(self, terms: Terms) -> Objective:
        model = self.model.with_terms(terms)
        return self.objective._replace(model=model, held=model.held)

    def refitted(self, terms: Terms) -> "Candidate":
        """Hazards that the terms lack go to zero."""
        start = self.optimum.parameters.copy()
        start[self.model.places["hazards"][terms.cluster_classes :]] = 0
        return Candidate.of(self.objective_with(terms), start)


def _needed(term: str, without: Candidate) -> float:
    differences = without.optimum.counts.emissions[FIRST_RARE:].sum()
    return float(_ENTRY + _EACH * len(without.model.places[term]) + MISFIT * differences)


def _gain(without: Candidate, with_it: Candidate) -> float:
    return with_it.optimum.log_likelihood - without.optimum.log_likelihood


def _with_term(best: Candidate, term: str) -> Candidate:
    """Or as it was, if that gains too little."""
    objective = best.objective_with(best.model.terms._replace(**{term: True}))
    model, start = objective.model, best.optimum.parameters.copy()
    places, plain = best.model.places, best.model.plain
    # What has stood in for the missing term starts afresh, or the fit may not recover.
    afresh = [] if term == "patches" else [plain.recombination_at, *places["hotspots"]]
    if any(start[at] < plain.start[at] - _FAR for at in plain.times_at):
        afresh = list(np.delete(np.arange(len(start)), [*places["hazards"], *places["patches"]]))
    start[afresh] = model.start[afresh]
    # Regional rates take in much of what hotspots would gain, but not the bias that they cause.
    # Paces are tried only where the outgroup cannot give the rates.
    if term == "paces" or (term == "hotspots" and best.model.terms.regional):
        return Candidate.of(objective, start)
    needed = _needed(term, best)
    if _gain(best, other := Candidate.of(objective, start, _GLANCE * needed)) < needed / 2:
        return best
    parameters, _, curvature, _ = other.optimum
    other = Candidate(
        objective, objective.maximise(parameters, curvature, ROUGH * objective.weight)
    )
    return other if _gain(best, other) > needed else best


def _cluster_classes(best: Candidate, limit: int) -> int:
    """How many classes score tests ask for. The variance is among stretches, so misfit is in it."""
    used, free = best.model.terms.cluster_classes, best.objective.free
    if used >= limit or _stretches(best.objective) < _MIN_STRETCHES:
        return used
    widest = best.objective_with(best.model.terms._replace(cluster_classes=limit))
    scores = _scores(widest, best.optimum.parameters)
    centred, added = scores - scores.mean(axis=0), best.model.places["hazards"][used:limit]
    explained = np.linalg.lstsq(centred[:, free], centred[:, added])[0]
    efficient, gains = scores[:, added] - scores[:, free] @ explained, [0.0]
    for count in range(1, min(len(added), len(scores) - len(free) - 5) + 1):
        part = efficient[:, :count]
        covariance = np.atleast_2d(np.cov(part.T, ddof=len(free) + count + 2)) * len(part)
        hazards = np.linalg.lstsq(covariance, part.sum(axis=0))[0]
        gain = hazards @ part.sum(axis=0) / 2 - _ENTRY - _EACH * count
        gains.append(gain if hazards[-1] > 0 else 0.0)
    return used + int(np.argmax(gains))


def _with_clusters(best: Candidate, limit: int) -> Candidate:
    while (classes := _cluster_classes(best, limit)) > best.model.terms.cluster_classes:
        best = best.refitted(best.model.terms._replace(cluster_classes=classes))
    return best


def selected(best: Candidate, terms: Sequence[str]) -> Candidate:
    """With the clusters that the data show, and each of these other terms that they do."""
    earlier, best = best.model.terms, _with_clusters(best, _NEAR_CLASSES)
    for term in terms:
        if not getattr(best.model.terms, term):
            best = _with_term(best, term)
    # Patches come first, since they would wreck the others' fits, but may have stood in for them.
    if best.model.terms.patches and not earlier.patches:
        without = best.model.terms._replace(patches=False)
        rival = best.refitted(without._replace(cluster_classes=len(REACHES)))
        if _gain(rival, best) <= _needed("patches", rival):
            best = rival.refitted(without)
    return _with_clusters(best, len(REACHES))
