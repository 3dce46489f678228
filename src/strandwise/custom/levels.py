"""What a learned model makes of its data, kept small for a figure."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from strandwise.arrays import Floats, Integers, run_bounds
from strandwise.data.series import Series
from strandwise.hmm import HMM, Bernoulli, Binomial, Categorical

_MAX_PANELS = 4
_MAX_POINTS = 20_000


class LevelPanel(NamedTuple):
    title: str
    meaning: str
    places: Integers
    values: Floats
    states: Integers


def _panels(series: Series, path: Integers, model: HMM, columns: Sequence[str]) -> list[LevelPanel]:
    sites = np.arange(0, len(path), len(path) // _MAX_POINTS + 1)
    sites = sites[model.emissions.present(model.emissions.observations(series.values[sites]))]
    rows = series.values.reshape(len(path), -1)[sites]
    if isinstance(model.emissions, Categorical | Bernoulli):
        named = {"State": path[sites].astype(float)}
    elif isinstance(model.emissions, Binomial):
        named = {"Proportion": rows[:, 0] / rows[:, 1]}
    else:
        numbered = [f"Column {number}" for number in range(rows.shape[1])]
        names = columns or (numbered if len(numbered) > 1 else ["Value"])
        named = dict(zip(names, rows.T, strict=False))
    places = sites if series.starts is None else series.starts[sites]
    return [
        LevelPanel(series.name, name, *(x[values == values] for x in (places, values, path[sites])))
        for name, values in named.items()
    ]


class Levels(NamedTuple):
    panels: list[LevelPanel]
    has_positions: bool
    sites: Integers  # of each state, on the Viterbi paths
    segments: Integers

    @classmethod
    def of(
        cls, group: Sequence[Series], model: HMM, columns: Sequence[str], threads: int | None
    ) -> "Levels":
        group = [series for series in group if len(series.values)]
        paths = model.viterbi_each([series.values for series in group], threads=threads)
        panels: list[LevelPanel] = []
        sites, segments = np.zeros((2, model.n_states), np.int64)
        for series, path in zip(group, paths, strict=True):
            if len(panels) < _MAX_PANELS:
                panels += _panels(series, path.states, model, columns)
            bounds = run_bounds(path.states)
            np.add.at(sites, path.states[bounds[:-1]], np.diff(bounds))
            np.add.at(segments, path.states[bounds[:-1]], 1)
        return cls(panels[:_MAX_PANELS], group[0].starts is not None, sites, segments)
