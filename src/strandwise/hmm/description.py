"""A model as plain lists and dictionaries, which is how model files hold it."""

from collections.abc import Callable, Collection, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from strandwise.data.alphabet import Alphabet
from strandwise.data.sequences import listed
from strandwise.errors import InputError

from .checks import StateError
from .durations import Duration
from .emissions.base import Emission
from .emissions.bernoulli import Bernoulli
from .emissions.categorical import Categorical, context_count
from .emissions.composite import Independent, LogLikelihoods
from .emissions.counts import Binomial, NegativeBinomial, Poisson
from .emissions.gamma import Gamma
from .emissions.gaussian import Gaussian, GaussianMixture
from .emissions.multivariate import MultivariateGaussian
from .model import HMM
from .parameters import checked_names
from .transitions import StayOrRedraw, Transitions

Description = dict[str, Any]
_EMISSION_TYPES: dict[str, Any] = {
    "categorical": Categorical,
    "gaussian": Gaussian,
    "gaussian-mixture": GaussianMixture,
    "multivariate-gaussian": MultivariateGaussian,
    "gamma": Gamma,
    "poisson": Poisson,
    "negative-binomial": NegativeBinomial,
    "bernoulli": Bernoulli,
    "binomial": Binomial,
    "independent": Independent,
    "log-likelihoods": LogLikelihoods,
}


def require_keys(
    given: Any, place: str, required: Collection[str], optional: Collection[str] = ()
) -> None:
    if not isinstance(given, dict):
        raise InputError(f"{place} must be an object with {listed(required or optional, 12)}")
    for key in given:
        if key not in required and key not in optional:
            known = listed([*required, *optional], 12)
            raise InputError(f"{place} has the unknown key {key!r}; its keys are {known}")
    for key in required:
        if key not in given:
            raise InputError(f"{place} lacks {key!r}")


def _number(value: Any, place: str) -> float:
    """A number, or a fraction in quotes such as "1/6"."""
    try:
        if type(value) in (int, float):
            return float(value)
        if isinstance(value, str):
            return float(Fraction(value) if "/" in value else value)
    except (ValueError, ArithmeticError):
        pass
    raise InputError(f"{place} must be a number, not {repr(value)[:60]}")


def _number_list(value: Any, place: str) -> list[float]:
    if not isinstance(value, list):
        raise InputError(f"{place} must be a list of numbers")
    return [_number(item, place) for item in value]


def _rows(value: Any, place: str) -> list[Any]:
    """A list of numbers, or of such lists."""
    if isinstance(value, list) and value and isinstance(value[0], list):
        return [_number_list(row, place) for row in value]
    return _number_list(value, place)


def _entries(given: Any, place: str, names: dict[str, int]) -> list[tuple[int, str, Any]]:
    """Each entry's index, place and value, from an object or a list in the order of `names`."""
    if isinstance(given, list) and len(given) == len(names):
        given = dict(zip(names, given, strict=True))
    if not isinstance(given, dict):
        found = f"has {len(given)} entries, but " if isinstance(given, list) else ""
        raise InputError(f"{place} {found}needs one entry for each of {listed(names, 12)}")
    for name in given:
        if name not in names:
            raise InputError(f"{place} names {name!r}, which is not one of {listed(names, 12)}")
    return [(names[name], f"{place}.{name}", value) for name, value in given.items()]


def _probabilities(given: Any, place: str, names: dict[str, int]) -> list[float]:
    """Those left out are zero."""
    values = [0.0] * len(names)
    for index, inner, value in _entries(given, place, names):
        values[index] = _number(value, inner)
    return values


def _for_each(
    given: Any, place: str, names: dict[str, int], read: Callable[[Any, str], Any]
) -> list[Any]:
    entries = sorted(_entries(given, place, names))
    if len(entries) < len(names):
        raise InputError(f"{place} lacks {listed(name for name in names if name not in given)}")
    return [read(value, inner) for _, inner, value in entries]


def _indexed(names: Sequence[str]) -> dict[str, int]:
    return {name: index for index, name in enumerate(names)}


def _symbols(given: Any, place: str) -> list[str]:
    if not isinstance(given, str | list) or not all(type(s) in (str, int) for s in given):
        raise InputError(f'{place} must be letters, as in "ACGT", or a list of words')
    return [str(symbol) for symbol in given]


def _categorical(given: Description, place: str, states: dict[str, int]) -> Categorical:
    require_keys(given, place, ("type", "probabilities"), ("alphabet", "missing", "order"))
    order, alphabet = given.get("order", 0), None
    read_row: Callable[[Any, str], Any] = _number_list
    if "alphabet" in given:
        alphabet = Alphabet(
            _symbols(given["alphabet"], f"{place}.alphabet"),
            _symbols(given.get("missing", ()) or [], f"{place}.missing"),
        )
        symbols = _indexed(alphabet.symbols)
        context_count(len(states), len(symbols), order)

        def read_row(row: Any, inner: str) -> list[float]:
            return _probabilities(row, inner, symbols)

    def read_state(rows: Any, inner: str) -> Any:
        if order == 0:
            return read_row(rows, inner)
        if alphabet is not None:
            return _for_each(rows, inner, _indexed(alphabet.contexts(order)), read_row)
        if not isinstance(rows, list):
            raise InputError(f"{inner} must be a list with a row for each context")
        return [read_row(row, inner) for row in rows]

    table = _for_each(given["probabilities"], f"{place}.probabilities", states, read_state)
    return Categorical(table, order=order, alphabet=alphabet)


def _emission(given: Any, place: str, states: dict[str, int], *, nested: bool = False) -> Emission:
    name = given.get("type") if isinstance(given, dict) else None
    kind = _EMISSION_TYPES.get(name.lower()) if isinstance(name, str) else None
    if kind is None or (nested and kind is Independent):
        kinds = (key for key in _EMISSION_TYPES if not (nested and key == "independent"))
        raise InputError(f'{place} needs a "type": one of {listed(kinds, 12)}')
    if kind is Categorical:
        return _categorical(given, place, states)
    if kind is Independent:
        require_keys(given, place, ("type", "tracks"))
        tracks = enumerate(given["tracks"] if isinstance(given["tracks"], list) else [], start=1)
        return Independent(
            [_emission(track, f"track {number}", states, nested=True) for number, track in tracks]
        )
    require_keys(given, place, ("type", *kind.parameter_names))
    if kind is LogLikelihoods:
        return LogLikelihoods(len(states))
    lists = {GaussianMixture: _number_list, Bernoulli: _number_list, MultivariateGaussian: _rows}
    read = lists.get(kind, _number)
    emission: Emission = kind(
        *(_for_each(given[key], f"{place}.{key}", states, read) for key in kind.parameter_names)
    )
    return emission


def _transitions(given: Any, states: dict[str, int]) -> Transitions | StayOrRedraw:
    if isinstance(given, dict) and isinstance(given.get("type"), str):
        if given["type"] != "stay-or-redraw":
            raise InputError('the only "type" of transitions is "stay-or-redraw"')
        require_keys(given, "transitions", ("type", "rate", "redraw"))
        redraw = _probabilities(given["redraw"], "transitions.redraw", states)
        return StayOrRedraw(redraw, rate=_number(given["rate"], "transitions.rate"))
    edges = [
        (source, target, _number(value, inner))
        for source, place, row in _entries(given, "transitions", states)
        for target, inner, value in _entries(row, place, states)
    ]
    return Transitions.from_edges(len(states), *np.reshape(edges, (-1, 3)).T)


def _duration(given: Any, place: str) -> Duration:
    given = {"probabilities": given} if isinstance(given, list) else given
    require_keys(given, place, ("probabilities",), ("tail",))
    probabilities = _number_list(given["probabilities"], f"{place}.probabilities")
    tail = _number(given.get("tail", 0), f"{place}.tail")
    try:
        return Duration(probabilities, tail=tail)
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def model_from(given: Description) -> HMM:
    require_keys(
        given,
        "the model",
        ("states", "transitions", "emissions"),
        ("start", "end", "labels", "durations"),
    )
    if not isinstance(given["states"], list) or not given["states"]:
        raise InputError("states must be a list of names")
    names = checked_names(given["states"], "state names", len(given["states"]), distinct=True)
    states, labels = _indexed(names), list(names)
    for index, _, label in _entries(given.get("labels", {}), "labels", states):
        labels[index] = label
    try:
        return HMM(
            _probabilities(given.get("start", [1 / len(names)] * len(names)), "start", states),
            _transitions(given["transitions"], states),
            _emission(given["emissions"], "emissions", states),
            states=names,
            end=_probabilities(given["end"], "end", states) if "end" in given else None,
            labels=labels,
            durations={
                names[index]: _duration(value, place)
                for index, place, value in _entries(given.get("durations", {}), "durations", states)
            },
        )
    except StateError as error:
        raise error.named(names) from None


def _by_state(states: Sequence[str], values: Any) -> Description:
    return dict(zip(states, values.tolist(), strict=True))


def _describe_emission(emission: Emission, states: Sequence[str]) -> Description:
    names = [name for name, kind in _EMISSION_TYPES.items() if type(emission) is kind]
    if not names:
        raise InputError(f"a model file cannot hold {type(emission).__name__} emissions")
    description: Description = {"type": names[0]}
    if isinstance(emission, Independent):
        return description | {"tracks": [_describe_emission(t, states) for t in emission.tracks]}
    if isinstance(emission, Categorical):
        description["order"] = emission.order
        if emission.alphabet is not None:
            description["alphabet"] = list(emission.alphabet.symbols)
            if emission.alphabet.missing:
                description["missing"] = list(emission.alphabet.missing)
    return description | {
        key: _by_state(states, getattr(emission, key)) for key in emission.parameter_names
    }


def describe(model: HMM) -> Description:
    states, transitions = model.states, model.transitions
    description: Description = {"states": list(states)}
    if model.labels != states:
        description["labels"] = dict(zip(states, model.labels, strict=True))
    description["start"] = _by_state(states, model.start)
    if isinstance(transitions, StayOrRedraw):
        redraw = _by_state(states, transitions.redraw)
        rows: Description = {"type": "stay-or-redraw", "rate": transitions.rate, "redraw": redraw}
    else:
        rows = {state: {} for state in states}
        edges = zip(
            transitions.sources, transitions.targets, transitions.probabilities, strict=True
        )
        for source, target, probability in edges:
            rows[states[source]][states[target]] = float(probability)
    description["transitions"] = rows
    if model.end is not None:
        description["end"] = _by_state(states, model.end)
    if model.durations:
        description["durations"] = {
            name: {"probabilities": duration.probabilities.tolist(), "tail": duration.tail}
            for name, duration in model.durations.items()
        }
    return description | {"emissions": _describe_emission(model.emissions, states)}
