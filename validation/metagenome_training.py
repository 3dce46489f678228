"""Fitting the model of all prokaryotes to annotated genomes."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from prokaryote_mixtures import Species, in_contigs, recoded

from strandwise.genes import find_prokaryote_genes
from strandwise.genes.chains import joined, rows_of
from strandwise.genes.genetic_codes import BACTERIAL, amino_acids
from strandwise.genes.metagenome.codes import PRIORS, code_features
from strandwise.genes.metagenome.codon_pairs import (
    DEGREE,
    GC_SCALED,
    N_CODONS,
    N_PAIRS,
    gc_classes,
    pair_words,
)
from strandwise.genes.metagenome.features import StrandEvidence
from strandwise.genes.metagenome.finder import MIN_OWN_MODEL
from strandwise.genes.metagenome.model import MetagenomeModel
from strandwise.genes.metagenome.neighbours import N_SHARED, shared_features
from strandwise.genes.metagenome.network import Perceptrons
from strandwise.genes.metagenome.parsing import ContigParse, screened
from strandwise.genes.prokaryote.frames import NO_START
from strandwise.genes.prokaryote.parsing import ScoredOrfs, in_layout
from strandwise.genes.prokaryote.spacing import FORWARD, LISTED, REVERSE, Spacing
from strandwise.genes.stored import rounded
from strandwise.genes.strands import GenomeLayout
from strandwise.hmm import CandidateLattice, Candidates
from strandwise.hmm.train.adam import Adam

POWERS = np.vander(GC_SCALED.astype(float), DEGREE + 1, True)
NONCODING = 6  # the classes before it are a gene's six frames
MAX_CODONS = 400_000  # the weight of any one genome
FOLDS = 6
# The lengths of contigs, and the most bases of a genome that are cut so.
SCREEN_CUTS = [((150, 3000), 700_000), ((3000, 30_000), 300_000)]
SCORER_CUTS = [((150, 3000), 2_500_000), ((100, 1000), 500_000), ((3000, 30_000), 1_000_000)]
CODE_CUTS = [((200, 3000), 500_000), ((3000, 20_000), 200_000)]
BATCHES, EPOCHS, RATE, DECAY, NOISE = 400, 8, 0.005, 0.3, 0.3
SCREEN_SHAPE, SCORER_SHAPE = ((24, 8), 1), ((96, 32), 2)  # the hidden units, and the networks
RUNS = np.array([1, 4, 15, 50, 150, 500])  # contigs of one species in a mixture
RUN_SHARES = np.array([1.5, 1, 1, 1, 1, 0.5]) / RUNS
MIXTURE_BASES = np.array([3000, 15_000, 70_000, 300_000, 1_000_000, 2_000_000])
OUTPUT_SCALE = 3


def strand_genes(species: Species, layout: GenomeLayout, strand):
    """Each gene's span in the strand's coordinates, and whether it is on that strand."""
    origins = dict(zip((record.name for record in species.records), layout.origins, strict=True))
    spans = np.array([np.add(gene.exons[0], origins[gene.sequence]) for gene in species.genes])
    along = np.array([(gene.strand == "+") == (strand.sign > 0) for gene in species.genes])
    return *strand.spans_from_layout(*spans.T), along


def whole_strands(layout: GenomeLayout):
    return layout.strands(len(layout.letters), 0)


def pair_counts(species: Species) -> np.ndarray:
    """(classes, GC classes, codon before, codon)"""
    species = in_contigs(species, seed=5)
    layout, size = GenomeLayout(species.records), len(GC_SCALED) * N_PAIRS
    counts, gc = np.zeros((NONCODING + 2) * size), gc_classes(layout)
    for strand in whole_strands(layout):
        classes = np.full(len(strand), NONCODING)
        genes = zip(*strand_genes(species, layout, strand), strict=True)
        for start, end, along in sorted(genes, key=lambda gene: gene[2]):
            classes[start:end] = NONCODING + 1  # the ends are not counted
            classes[start + 8 : end - 3] = np.arange(end - start - 11) % 3 + (0 if along else 3)
        words = (pair_words(strand, gc, code) for code in (species.code, BACTERIAL))
        counts += np.bincount(classes * size + np.where(classes == 0, *words), None, len(counts))
    counts = counts.reshape(NONCODING + 2, -1, N_CODONS, N_CODONS)[:-1, :, :-1, :-1]
    return counts * min(1, MAX_CODONS / counts[0].sum())


def poisson_regressions(counts, exposures, prior, precision: float) -> np.ndarray:
    """(columns, powers): the log of each column's rate as a polynomial, by Newton's method."""
    weights, products = (
        np.zeros((counts.shape[1], DEGREE + 1)) + prior,
        POWERS[:, :, None] * POWERS[:, None],
    )
    for _ in range(10):
        means = exposures * np.exp(POWERS @ weights.T)
        gradients = (counts - means).T @ POWERS - precision * (weights - prior)
        curvatures = np.tensordot(means.T, products, 1) + precision * np.eye(DEGREE + 1)
        weights += np.clip(np.linalg.solve(curvatures, gradients[..., None])[..., 0], -1.5, 1.5)
    return weights


def smooth_chain(counts, prior=None, precision: float = 3.0) -> np.ndarray:
    """(powers, symbol before or none, symbol): log-probabilities, from counts by GC class."""
    singles, size = counts.sum(axis=1), counts.shape[-1]
    if prior is None:
        prior = np.zeros((DEGREE + 1, size + 1, size))
        prior[0] = -np.log(size)
    alone = poisson_regressions(singles, singles.sum(axis=1)[:, None], prior[:, -1].T, precision)
    expected = counts.sum(axis=2)[:, :, None] * np.exp(POWERS @ alone.T)[:, None]
    flat = (part.reshape(len(part), -1) for part in (counts, expected))
    effects = (prior[:, :-1] - prior[:, -1:]).reshape(DEGREE + 1, -1).T
    effects = poisson_regressions(*flat, effects, 3 * precision).reshape(size, size, -1)
    return np.concatenate([effects + alone, alone[None]]).transpose(2, 0, 1)


def codon_polynomials(genomes: Sequence[Species], counts: dict[str, np.ndarray]) -> np.ndarray:
    bacteria, archaea = (
        sum(counts[one.name] for one in genomes if one.is_archaeon == kind)
        for kind in (False, True)
    )
    both, acids = (
        bacteria + archaea,
        np.unique(list(amino_acids(BACTERIAL)), return_inverse=True)[1],
    )

    def acid_chain(pairs):
        members = np.eye(acids.max() + 1)[acids]
        return smooth_chain(members.T @ pairs @ members)[:, np.append(acids, -1)][:, :, acids]

    usual = smooth_chain(bacteria[0])
    chains = [usual, smooth_chain(archaea[0], usual, 15.0), *map(smooth_chain, both[1:NONCODING])]
    rivals = both[NONCODING], both[1:NONCODING].sum(axis=0), both[4]
    tracks = [
        *(np.array(chains) - smooth_chain(both[NONCODING])),
        *(acid_chain(both[0]) - acid_chain(rival) for rival in rivals),
        smooth_chain(both[0]) - smooth_chain(both[1:].sum(axis=0)),
    ]
    return rounded(tracks, 2)


def pooled_spacing(genomes: Sequence[Species]) -> Spacing:
    rows, sides = [], {"+": FORWARD, "-": REVERSE}
    for one in genomes:
        genes = sorted(one.genes, key=lambda gene: (gene.sequence, gene.start))[:1500]
        for left, right in itertools.pairwise(genes):
            if left.sequence == right.sequence and right.start - left.end >= LISTED[0]:
                rows.append((right.start - left.end, sides[left.strand], sides[right.strand]))
    fitted = Spacing.fitted(*np.transpose(rows))
    return Spacing(rounded(fitted.gaps), rounded(fitted.excesses))


class Examples(NamedTuple):
    """Candidates. A true one has an annotated stop, and an exact one that gene's start too."""

    sequences: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    sides: np.ndarray
    true: np.ndarray
    exact: np.ndarray
    features: np.ndarray  # (candidates, features)


def labelled(species: Species, layout: GenomeLayout, found: ScoredOrfs, features) -> Examples:
    owners, true, exact = layout.sequences_at(found.starts), set(), set()
    for gene in species.genes:
        true.add((*gene[:2], gene.three_prime))
        exact.add((*gene[:2], *gene.exons[0], gene.lacks_start))
    starts, ends = (places - layout.origins[owners] for places in found[:2])
    forward, names = found.sides == FORWARD, np.array([record.name for record in species.records])
    places = names[owners].tolist(), np.where(forward, "+", "-").tolist()
    stops = zip(*places, np.where(forward, ends, starts).tolist(), strict=True)
    wholes = zip(
        *places, starts.tolist(), ends.tolist(), (found.kinds == NO_START).tolist(), strict=True
    )
    labels = (
        np.fromiter(map(known.__contains__, ours), bool)
        for known, ours in ((true, stops), (exact, wholes))
    )
    return Examples(owners, starts, ends, found.sides, *labels, features.astype("f2"))


def screen_examples(species: Species, model: MetagenomeModel) -> tuple[Examples, np.ndarray]:
    """And the sequences' lengths."""
    layout, parts = GenomeLayout(species.records), []
    for strand in whole_strands(layout):
        orfs, features = StrandEvidence(
            strand, gc_classes(layout), model.table, species.code
        ).cheap()
        parts.append(labelled(species, layout, in_layout(strand, orfs, orfs.starts), features.T))
    return joined(parts), layout.lengths


def scorer_examples(species: Species, model: MetagenomeModel):
    layout = GenomeLayout(species.records)
    parse, evidence, usage = screened(layout, gc_classes(layout), model, species.code)
    return labelled(species, layout, parse.found, evidence.features), layout.lengths, usage


def with_neighbours(sets: list) -> list[tuple[Examples, np.ndarray]]:
    """The contigs are dealt into mixtures, from one contig or one species to many of each."""
    rng, runs, shared = np.random.default_rng(0), [], []
    for index, (found, lengths, _) in enumerate(sets):
        cuts = np.cumsum([0, *rng.choice(RUNS, len(lengths), p=RUN_SHARES / RUN_SHARES.sum())])
        cuts = [*cuts[cuts < len(lengths)], len(lengths)]
        runs += [
            (index, low, high, lengths[low:high].sum()) for low, high in itertools.pairwise(cuts)
        ]
        shared.append(np.empty((len(found.starts), N_SHARED), "f2"))
    runs.sort(key=lambda run: (run[2] - run[1]) * rng.lognormal(0, 1))
    shares = np.array([0.3, 0.5, 1, 1, 1, 1]) / MIXTURE_BASES
    while runs:
        room, parts, rows, count = rng.choice(MIXTURE_BASES, p=shares / shares.sum()), [], [], 0
        while runs and room > 0:
            index, low, high, bases = runs.pop()
            usage = sets[index][2]
            rows.append((index, np.flatnonzero((usage.contigs >= low) & (usage.contigs < high))))
            part = rows_of(usage, rows[-1][1])
            parts.append(
                part._replace(
                    contigs=part.contigs - low + count, stops=part.stops + (len(parts) << 32)
                )
            )
            room, count = room - bases, count + high - low
        usage = joined(parts)
        features = shared_features(
            usage._replace(stops=np.unique(usage.stops, return_inverse=True)[1]), count
        ).T
        for index, kept in rows:
            shared[index][kept], features = features[: len(kept)], features[len(kept) :]
    return [
        (found._replace(features=np.hstack([found.features, more])), lengths)
        for (found, lengths, _), more in zip(sets, shared, strict=True)
    ]


class TrainingBatch:
    """Every so many contigs of each genome."""

    def __init__(self, sets: list[tuple[Examples, np.ndarray]], index: int, links) -> None:
        parts, lengths = [], []
        for shift, (found, all_lengths) in enumerate(sets):
            first = (index + 37 * shift) % BATCHES
            kept = np.flatnonzero(found.sequences % BATCHES == first)
            part = Examples(*(column[kept] for column in found))
            parts.append(part._replace(sequences=part.sequences // BATCHES + len(lengths)))
            lengths += all_lengths[first::BATCHES].tolist()
        self.found, self.size = joined(parts), len(lengths)
        places = *self.found[:4], self.found.sides
        self._all = CandidateLattice(Candidates(*places), links, lengths)
        self._true = CandidateLattice(
            Candidates(*(c[self.found.true] for c in places)), links, lengths
        )

    def gradient(self, scores: np.ndarray) -> np.ndarray:
        """Of the annotation's log-probability: half with any starts, as many are wrong."""
        gradient, true = -self._all.posterior(scores).posteriors, self.found.true
        for bonus in (40, 40 + 15 * self.found.exact[true]):
            gradient[true] += self._true.posterior(scores[true] + bonus).posteriors / 2
        return gradient


def fitted_layers(batches: list[TrainingBatch], units: tuple[int, int], seed: int) -> list:
    """One network, as a conditional random field."""
    rng = np.random.default_rng(seed)
    sample = np.vstack([batch.found.features for batch in batches[:30]]).astype(np.float32)
    centre, scale = sample.mean(axis=0), sample.std(axis=0) + 1e-3
    layers = [
        [rng.standard_normal((ins, outs), np.float32) / ins**0.5, np.zeros(outs, np.float32)]
        for ins, outs in itertools.pairwise([len(centre), *units, 1])
    ]
    optimisers = [[Adam(part, 1e-8) for part in layer] for layer in layers]
    order = np.concatenate([rng.permutation(len(batches)) for _ in range(EPOCHS)])
    for step, index in enumerate(order):
        batch, rate = batches[index], RATE * min(1, (step + 1) / 30, 1.3 * (1 - step / len(order)))
        # Each contig's features are shifted at random, as an unseen species' would be.
        shifts = NOISE * rng.standard_normal((batch.size, len(centre)), np.float32)
        values = [(batch.found.features - centre) / scale + shifts[batch.found.sequences]]
        for weights, biases in layers[:-1]:
            values.append(np.maximum(values[-1] @ weights + biases, 0))
        errors = batch.gradient(OUTPUT_SCALE * (values[-1] @ layers[-1][0] + layers[-1][1])[:, 0])
        active = np.flatnonzero(np.abs(errors) > 1e-3)
        deltas = errors[active, None].astype(np.float32)
        for layer, adams, inputs in zip(layers[::-1], optimisers[::-1], values[::-1], strict=True):
            gradients = inputs[active].T @ deltas, deltas.sum(axis=0)
            deltas = deltas @ layer[0].T * (inputs[active] > 0)
            layer[0] *= 1 - rate * DECAY
            for part, adam, gradient in zip(layer, adams, gradients, strict=True):
                part += adam.step(gradient, rate)
    layers[0][0] /= scale[:, None]
    layers[0][1] -= centre @ layers[0][0]
    layers[-1] = [OUTPUT_SCALE * part for part in layers[-1]]
    return [np.vstack(layer).T.astype(float) for layer in layers]


def cut_examples(make, genomes, models: dict[str, MetagenomeModel], cuts) -> list:
    return [
        make(in_contigs(one, seed, lengths, bases), models[one.name])
        for one in genomes
        for seed, (lengths, bases) in enumerate(cuts, start=1)
    ]


def fitted_networks(sets: list, links, units: tuple[int, int], count: int) -> Perceptrons:
    batches = [TrainingBatch(sets, index, links) for index in range(BATCHES)]
    members = [fitted_layers(batches, units, seed) for seed in range(count)]
    return Perceptrons(*(rounded(layer, 4) for layer in zip(*members, strict=True)))


def code_examples(species: Species, model: MetagenomeModel, code: int) -> list[np.ndarray]:
    """The features of its contigs before a code is tried, and after."""
    layout = GenomeLayout(species.records)
    usual, other = (ContigParse(layout, model, one) for one in (BACTERIAL, code))
    tallies = [parse.tallies(layout.lengths) for parse in (usual, other)]
    return [code_features(usual.gc_classes, *tallies[:count]) for count in (1, 2)]


def logistic_regression(features, labels, weights) -> np.ndarray:
    fitted = np.zeros(features.shape[1])
    for _ in range(40):
        odds = 0.5 + 0.5 * np.tanh(features @ fitted / 2)
        curvature = features.T * (weights * odds * (1 - odds)) @ features + np.eye(len(fitted))
        fitted += np.linalg.solve(curvature, features.T @ (weights * (labels - odds)) - fitted) / 2
    return fitted


def code_weights(genomes, models: dict[str, MetagenomeModel], code: int) -> np.ndarray:
    """Log likelihood ratios. Few genomes have another code, so the rest are rewritten in it."""
    rows = []
    for seed, one in enumerate(genomes):
        variants = [(one, 5.0 if one.code == code else 1.0)]
        if one.code == BACTERIAL:
            variants += [
                (recoded(one, other, seed), 1.0 if other == code else 0.05) for other in PRIORS
            ]
        for (variant, weight), (lengths, bases) in itertools.product(variants, CODE_CUTS):
            contigs = in_contigs(variant, seed, lengths, bases * max(weight, 0.25))
            if count := len(contigs.records):
                labels = np.full(count, variant.code == code), np.full(count, weight)
                rows.append((*code_examples(contigs, models[one.name], code), *labels))
    *stages, labels, weights = map(np.concatenate, zip(*rows, strict=True))
    weights[labels] *= weights[~labels].sum() / weights[labels].sum()
    return rounded(np.concatenate([logistic_regression(one, labels, weights) for one in stages]), 4)


def with_own_starts(species: Species) -> Species:
    """Many annotated starts are guesses, so a genome's own model chooses them."""
    if sum(len(record.letters) for record in species.records) < MIN_OWN_MODEL:
        return species
    found = find_prokaryote_genes(species.records, code=species.code, meta=False, threads=1).genes
    by_stop = {(*gene[:2], gene.three_prime): gene for gene in found}
    genes = [by_stop.get((*gene[:2], gene.three_prime), gene) for gene in species.genes]
    return species._replace(genes=genes)


def fitted_model(genomes: Sequence[Species]) -> MetagenomeModel:
    """Each genome's features come from codon tables that were fitted without its genus."""
    genomes = list(map(with_own_starts, genomes))
    counts = {one.name: pair_counts(one) for one in genomes}
    genera, spacing = sorted({one.genus for one in genomes}), pooled_spacing(genomes)
    folds, links = [genera[fold::FOLDS] for fold in range(FOLDS)], spacing.links()
    tables = [
        codon_polynomials([one for one in genomes if one.genus not in fold], counts)
        for fold in folds
    ]
    facts = {"genomes": [one.name for one in genomes]}
    model = MetagenomeModel(codon_polynomials(genomes, counts), None, spacing, None, None, facts)

    def held_out() -> dict[str, MetagenomeModel]:
        models = [replace(model, codon_pairs=table) for table in tables]
        return {one.name: models[genera.index(one.genus) % FOLDS] for one in genomes}

    sets = cut_examples(screen_examples, genomes, held_out(), SCREEN_CUTS)
    model = replace(model, screen=fitted_networks(sets, links, *SCREEN_SHAPE))
    sets = with_neighbours(cut_examples(scorer_examples, genomes, held_out(), SCORER_CUTS))
    model = replace(model, scorer=fitted_networks(sets, links, *SCORER_SHAPE))
    weights = [code_weights(genomes, held_out(), code) for code in PRIORS]
    return replace(model, code_weights=np.array(weights))
