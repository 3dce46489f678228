"""The engine's public methods against hmmlearn and, if it is installed, dynamax, in one process.

    OPENBLAS_NUM_THREADS=1 python benchmarks/engine.py [--only PATTERN]

Prints the first tables of docs/performance.md, and fails if a target or an agreement is missed.
"""

import argparse
import re
import statistics
import time
import warnings
from typing import NamedTuple

import numpy as np
from engine_peers import HAS_DYNAMAX, dynamax_tasks, hmmlearn_tasks
from harness import finish, row

import strandwise as sw

TASKS = ("likelihood", "Viterbi", "posterior", "EM")
TRACKS = 7
MIN_HMMLEARN, MIN_DYNAMAX, MIN_DYNAMAX_SHORT, MIN_MEAN, MIN_THREADS = 5, 2, 1, 12, 1.7
RELATIVE, ABSOLUTE = 1e-9, 1e-6


class Work(NamedTuple):
    emissions: str
    states: int
    length: int
    count: int = 1
    chain: str = "dense"
    missing: float = 0.0

    def __str__(self) -> str:
        chain = "" if self.chain == "dense" else f" {self.chain}"
        count = "" if self.count == 1 else f"{self.count:,} x "
        missing = f", {self.missing:.0%} missing" if self.missing else ""
        return f"{self.emissions}, {self.states}{chain}, {count}{self.length:,}{missing}"


ORDINARY = [
    Work("Gaussian", 4, 1_000_000),
    Work("Gaussian", 5, 1_000_000),
    Work("seven tracks", 5, 300_000),
    Work("Poisson", 4, 1_000_000),
    Work("categorical", 4, 200),
    Work("Gaussian", 4, 300),
    Work("categorical", 4, 8000),
    Work("categorical", 4, 100, 2000),
    Work("Gaussian", 4, 150, 1500),
    Work("categorical", 24, 300_000, chain="slow"),
]
KINDS = ["mixture", "diagonal", "full", "gamma", "negative binomial", "binomial", "Bernoulli"]
OTHER = [
    *(Work("categorical", states, 4_000_000) for states in (2, 8)),
    Work("categorical", 32, 1_000_000),
    *(Work(kind, 3, 200_000) for kind in KINDS),
    *(Work(kind, 3, 200) for kind in ["seven tracks", "Poisson", *KINDS]),
    *(
        Work(kind, 5, 200_000, missing=0.05)
        for kind in ("categorical", "Gaussian", "diagonal", "full")
    ),
    Work("Gaussian", 2, 10_000_000),
    *(Work(kind, 2, 100) for kind in ("categorical", "Gaussian")),
    *(Work("Gaussian", states, 1000) for states in (2, 12)),
    *(Work("categorical", states, 100) for states in (16, 64, 512)),
    *(Work("categorical", states, 100, 2000) for states in (2, 16)),
    Work("categorical", 64, 100, 500),
    Work("categorical", 512, 100, 16),
    Work("Gaussian", 16, 100_000),
    Work("Gaussian", 128, 20_000),
    Work("categorical", 512, 2000),
    *(Work(kind, 16, 100_000, chain="banded") for kind in ("categorical", "Gaussian")),
    Work("Gaussian", 16, 100, chain="banded"),
    Work("Gaussian", 32, 100, 500, "left to right"),
    *(Work(kind, 512, 2000, chain="banded") for kind in ("categorical", "Gaussian")),
]
THREADED = [
    Work("categorical", 8, 10_000_000),
    Work("Gaussian", 4, 10_000_000),
    Work("Gaussian", 8, 150, 50_000),
    Work("full", 5, 1_000_000),
    Work("categorical", 128, 200_000),
]


def emissions_of(kind: str, size: int, rng: np.random.Generator):
    levels, sds = 2.0 * np.arange(size), rng.uniform(0.7, 1.3, size)
    means, roots = rng.normal(size=(size, TRACKS)), rng.normal(size=(size, TRACKS, 2 * TRACKS))
    covariances = roots @ roots.transpose(0, 2, 1) / (2 * TRACKS)
    return {
        "categorical": lambda: sw.Categorical(rng.dirichlet(np.full(4, 3.0), size)),
        "Gaussian": lambda: sw.Gaussian(levels, sds),
        "seven tracks": lambda: sw.Independent([sw.Gaussian(column, sds) for column in means.T]),
        "diagonal": lambda: sw.MultivariateGaussian(means, covariances.diagonal(0, 1, 2)),
        "full": lambda: sw.MultivariateGaussian(means, covariances),
        "mixture": lambda: sw.GaussianMixture(
            [[0.3, 0.7]] * size, levels[:, None] + [0, 3], np.c_[sds, sds]
        ),
        "gamma": lambda: sw.Gamma(2 + levels, sds),
        "Poisson": lambda: sw.Poisson(2 + 3 * levels),
        "negative binomial": lambda: sw.NegativeBinomial(5 + 10 * levels, 8 * sds),
        "binomial": lambda: sw.Binomial(np.linspace(0.1, 0.9, size)),
        "Bernoulli": lambda: sw.Bernoulli(rng.uniform(0.05, 0.95, (size, TRACKS))),
    }[kind]()


def model_of(work: Work, rng: np.random.Generator) -> sw.HMM:
    size, stay, start = work.states, {"slow": 0.9999}.get(work.chain, 0.95), np.ones(work.states)
    moves = rng.dirichlet(np.ones(size), size)
    if work.chain == "banded":
        moves = np.eye(size, k=1) + np.eye(size, k=-1)
    elif work.chain == "left to right":
        moves, stay, start = np.eye(size, k=1), 0.7, np.eye(size)[0]
    matrix = stay * np.eye(size) + (1 - stay) * moves
    matrix /= matrix.sum(axis=1, keepdims=True)
    return sw.HMM(start / start.sum(), matrix, emissions_of(work.emissions, size, rng))


def iterations_on(sequences: list) -> int:
    """hmmlearn's default, or fewer where it would take long."""
    return 10 if sum(map(len, sequences)) <= 10_000 else 3


def our_tasks(model: sw.HMM, sequences: list, threads: int) -> dict:
    iterations = iterations_on(sequences)

    def train():
        fit = model.fit(sequences, max_iterations=iterations, tolerance=0, threads=threads)
        return fit.model.transitions

    if len(sequences) == 1:
        methods, given = (model.log_likelihood, model.viterbi, model.posterior), sequences[0]
    else:
        methods, given = (
            (model.log_likelihood_each, model.viterbi_each, model.posterior_each),
            sequences,
        )
    calls = [lambda method=method: method(given, threads=threads) for method in methods]
    return dict(zip(TASKS, [*calls, train], strict=True))


def agrees(task: str, ours, theirs, work: Work) -> bool:
    if task == "EM":  # where the peer learns the same things
        same = work.emissions in ("categorical", "Gaussian", "Poisson") and work.states <= 32
        return (
            not same or work.length * work.count < 1000 or np.abs(ours.matrix - theirs).max() < 1e-4
        )
    if task == "posterior":
        return np.abs(np.vstack(ours) - theirs).max() < ABSOLUTE
    scores = ours if task == "likelihood" else [path.log_probability for path in np.ravel(ours)]
    return abs(np.sum(scores) / theirs - 1) < RELATIVE


def best_seconds(calls: list, clock, rounds: int) -> list[float]:
    """In turn, so that all meet the same load. A quick call is repeated, and a slow peer is not."""
    best = [np.inf] * len(calls)
    for _ in range(rounds):
        for place, call in enumerate(calls):
            if place > 0 and clock is time.process_time and 0.5 < best[place] < np.inf:
                continue
            start, wall, repeats = clock(), time.perf_counter(), 0
            while repeats == 0 or time.perf_counter() - wall < 0.01:
                call()
                repeats += 1
            best[place] = min(best[place], (clock() - start) / repeats)
    return best


def prepared(work: Work) -> tuple[sw.HMM, list]:
    rng = np.random.default_rng(work.states)
    model = model_of(work, rng)
    return model, [model.sample(work.length, coverage=20, seed=rng)[0] for _ in range(work.count)]


def compare(work: Work, rounds: int) -> list[float]:
    """Print a row, and return its ratios to hmmlearn."""
    model, sequences = prepared(work)
    peers = [hmmlearn_tasks(model, sequences, iterations_on(sequences))]
    peers += [dynamax_tasks(model, sequences, iterations_on(sequences))] if HAS_DYNAMAX else []
    complete = our_tasks(model, sequences, 1)
    if work.missing:
        rng, nothing = np.random.default_rng(0), -1 if work.emissions == "categorical" else np.nan
        sequences = [np.where(rng.random(x.shape) < work.missing, nothing, x) for x in sequences]
    ours, times, right = our_tasks(model, sequences, 1), [], True
    for task in TASKS:
        right &= agrees(task, complete[task](), peers[0][task](), work)
        calls = [tasks[task] for tasks in (ours, *peers)]
        for compiling in calls[::2]:
            compiling()
        times.append(best_seconds(calls, time.process_time, rounds))
    own, *others = np.transpose(times)
    nanoseconds = own / [1, 1, 1, iterations_on(sequences)] / (work.length * work.count) * 1e9
    ratios = [peer / own for peer in others]
    least = MIN_HMMLEARN, MIN_DYNAMAX_SHORT if work.length * work.count < 1000 else MIN_DYNAMAX
    quick = all(found.min() >= bound for found, bound in zip(ratios, least, strict=False))
    cells = [
        ", ".join(f"{x:,.{int(x < 10)}f}" for x in column) for column in (nanoseconds, *ratios)
    ]
    row(str(work), " | ".join(cells) + ("" if right else " DISAGREES"), quick and right)
    return list(ratios[0])


def compare_threads(work: Work, rounds: int) -> None:
    one, two = (our_tasks(*data, threads) for data in [prepared(work)] for threads in (1, 2))
    times = [best_seconds([one[task], two[task]], time.perf_counter, rounds + 1) for task in TASKS]
    gains = [alone / shared for alone, shared in times]
    row(str(work), ", ".join(f"{gain:.2f}" for gain in gains), min(gains) >= MIN_THREADS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a pattern of the rows, or of a table's name")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_known_args()[0]
    warnings.simplefilter("ignore")

    def chosen(name: str, table: list[Work]) -> list[Work]:
        return [work for work in table if re.search(options.only, f"{name}: {work}")]

    print(f"Each cell has {', '.join(TASKS)}.\n")
    print("| Emissions, states, positions | ns a position | Against hmmlearn | Against dynamax |")
    print("|---" * 4 + "|")
    ratios = [r for work in chosen("ordinary", ORDINARY) for r in compare(work, options.rounds)]
    if ratios:
        mean = statistics.geometric_mean(ratios)
        row("Their geometric mean", f"| {mean:.0f} |", mean >= MIN_MEAN)
    for work in chosen("other", OTHER):
        compare(work, options.rounds)
    print("\n| Emissions, states, positions | Two threads against one |\n|---|---|")
    for work in chosen("threads", THREADED):
        compare_threads(work, options.rounds)
    finish()


if __name__ == "__main__":
    main()
