"""Each sample's ancestry, given the allele frequencies."""

import math

from strandwise.arrays import Floats
from strandwise.hmm.kernels.jit import call, called, inlined
from strandwise.hmm.kernels.simd import Pointer, pointer

from .state import CohortState, Frequencies, PackedCalls, Passes, Prior
from .unlinked import Unlinked, score_two_parents, score_unlinked
from .variates import BitGenerator, accepts, binomial, draw_dirichlet, standard_uniform


@inlined
def score(passes: Passes, ancestry: Floats, rate: float, out: Floats) -> None:
    call(passes.score, passes.data, pointer(ancestry, 0), rate, pointer(out, 0))


@inlined
def _chosen(random: BitGenerator, weights: Pointer, size: int) -> int:
    """An index, by weights that sum to 1."""
    remaining, chosen = standard_uniform(random), 0
    for index in range(size):
        if remaining >= 0.0 and weights[index] > 0.0:
            chosen, remaining = index, remaining - weights[index]
    return chosen


@inlined
def draw_ancestry(random: BitGenerator, prior: Prior, cohort: CohortState) -> None:
    """Given the counts of origins."""
    clusters = len(prior.alpha)
    for sample in prior.members:
        for cluster in range(clusters):
            posterior = prior.concentrations[sample, cluster] + cohort.counts[sample, cluster]
            cohort.ancestry[sample, cluster] = posterior
        draw_dirichlet(random, pointer(cohort.ancestry, sample * clusters), clusters, 1)


@inlined
def measure_information(calls: PackedCalls, frequencies: Frequencies, cohort: CohortState) -> None:
    """The square root of Fisher's, for a sample of average ancestry."""
    values = frequencies.values
    for one in range(values.shape[1]):
        for two in range(one):
            total = 0.0
            for allele in range(len(values)):
                first, second = values[allele, one], values[allele, two]
                total += (first - second) ** 2 / (first + second)
            root = math.sqrt(2.0 * calls.ploidy * total)
            cohort.information[one, two] = cohort.information[two, one] = root


@inlined
def _propose(random: BitGenerator, prior: Prior, cohort: CohortState, sample: int) -> None:
    """Redistribute two clusters' ancestry, by a move that leaves the prior unchanged.

    A few pseudo-copies are drawn from the present proportions, and new ones given those copies.
    Their number sets the step, from what a sample near one end needs to one in the middle. The
    probability of a pair and the number depend only on the pair's sum, which the move keeps.
    """
    clusters = len(prior.alpha)
    proportions = pointer(cohort.trial, sample * clusters)
    one = _chosen(random, proportions, clusters)
    two = (one + 1 + int(standard_uniform(random) * (clusters - 1))) % clusters
    both = proportions[one] + proportions[two]
    precision = both * cohort.information[one, two]
    copies = ones = 0
    # With weak data, no copies at all let a sample leap from one cluster to the other.
    if standard_uniform(random) * (2.0 + (precision / 4.0) ** 2) > 1.0:
        copies = int(0.3 * precision * (1.0 + 0.4 * precision) ** standard_uniform(random))
        ones = binomial(random, proportions[one] / both, copies, cohort.binomial)
    proportions[one] = prior.concentrations[sample, one] + ones
    proportions[two] = prior.concentrations[sample, two] + (copies - ones)
    draw_dirichlet(random, pointer(proportions, one), 2, two - one)
    proportions[one], proportions[two] = proportions[one] * both, proportions[two] * both


@called
def move_ancestry(
    random: BitGenerator,
    passes: Passes,
    prior: Prior,
    cohort: CohortState,
    rate: float,
) -> None:
    """A Metropolis step for every sample with the origins summed out.

    Given the origins, ancestry can move only by one part in the root of the number of copies,
    however little the markers say about it.
    """
    for sample in range(len(cohort.ancestry)):
        for cluster in range(len(prior.alpha)):
            cohort.trial[sample, cluster] = cohort.ancestry[sample, cluster]
    for sample in prior.members:
        _propose(random, prior, cohort, sample)
    score(passes, cohort.trial, rate, cohort.trial_log_likelihoods)
    for sample in prior.members:
        if accepts(random, cohort.trial_log_likelihoods[sample] - cohort.log_likelihoods[sample]):
            cohort.log_likelihoods[sample] = cohort.trial_log_likelihoods[sample]
            for cluster in range(len(prior.alpha)):
                cohort.ancestry[sample, cluster] = cohort.trial[sample, cluster]


@inlined
def _score_classes(unlinked: Unlinked, cohort: CohortState) -> None:
    """Class (g, k) has one ancestor g generations back from cluster k, and the rest from home."""
    generations, clusters, size = cohort.class_logs.shape
    for generation in range(generations):
        foreign = 0.5 ** max(generation - 1, 0)  # in the parent on that side
        for source in range(clusters):
            for sample in range(size):
                for cluster in range(clusters):
                    home, there = cluster == max(cohort.homes[sample], 0), cluster == source
                    cohort.trial[sample, cluster] = foreign * there + (1.0 - foreign) * home
                    cohort.expected[sample, cluster] = home
            logs = pointer(cohort.class_logs, (generation * clusters + source) * size)
            if generation == 0:
                score_unlinked(unlinked, pointer(cohort.trial, 0), 0.0, logs)
            else:
                parents = pointer(cohort.trial, 0), pointer(cohort.expected, 0)
                score_two_parents(unlinked, *parents, logs)


@inlined
def _class_prior(
    prior: Prior, cohort: CohortState, sample: int, generation: int, source: int
) -> float:
    home, clusters = cohort.homes[sample], len(prior.alpha)
    if home < 0:
        return prior.concentrations[sample, source] if generation == 0 else 0.0
    if source != home:
        return cohort.class_priors[generation]
    migrant = 0.0
    for probability in cohort.class_priors:
        migrant += probability * (clusters - 1)
    return 1.0 - migrant if generation == 0 else 0.0


def draw_classes(
    random: BitGenerator, unlinked: Unlinked, prior: Prior, cohort: CohortState
) -> int:
    """For samples without admixture, and those of known origin that may have a migrant ancestor."""
    _score_classes(unlinked, cohort)
    generations, clusters, size = cohort.class_logs.shape
    logs = cohort.class_logs
    for sample in range(size):
        home = cohort.homes[sample]
        if home < 0 and cohort.admixed:
            continue
        top, total = -math.inf, 0.0
        for generation in range(generations):
            for source in range(clusters):
                weight = _class_prior(prior, cohort, sample, generation, source)
                logs[generation, source, sample] += math.log(weight) if weight > 0 else -math.inf
                top = max(top, logs[generation, source, sample])
        for generation in range(generations):
            for source in range(clusters):
                logs[generation, source, sample] = math.exp(logs[generation, source, sample] - top)
                total += logs[generation, source, sample]
        for cluster in range(clusters):
            cohort.expected[sample, cluster] = 0.0
        remaining, drawn, foreign = standard_uniform(random), 0, 1.0
        for generation in range(generations):
            for source in range(clusters):
                probability, fraction = logs[generation, source, sample] / total, 0.5**generation
                cohort.class_sums[sample, source, generation] += probability
                cohort.expected[sample, source] += probability * fraction
                cohort.expected[sample, max(home, 0)] += probability * (1.0 - fraction)
                if remaining >= 0.0 and probability > 0.0:
                    drawn, foreign, remaining = source, fraction, remaining - probability
        for cluster in range(clusters):
            drawn_proportion = foreign * (cluster == drawn) + (1.0 - foreign) * (cluster == home)
            cohort.ancestry[sample, cluster] = drawn_proportion
    return 0
