"""Gene models as files: JSON whose `tables` are arrays of known shapes."""

import os
import textwrap
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from strandwise.arrays import Floats
from strandwise.errors import InputError
from strandwise.formats.files.reading import PathLike
from strandwise.formats.models.json_model import read_json_model, write_json_model
from strandwise.hmm import checks
from strandwise.hmm.description import require_keys

Model = TypeVar("Model")

SHIPPED_FOLDER = Path(__file__).parent / "models"
_MAX_POSITIVE = 1e10


class TableSpec(NamedTuple):
    shape: tuple[int | None, ...]
    lowest: float = -100.0  # most are logarithms
    highest: float = 100.0


class GeneModel:
    trained_on: dict[str, Any]

    def save(self, path: PathLike) -> None:
        """Write the model file."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return textwrap.shorten(f"<{type(self).__name__} trained on {self.trained_on}>", 300)


def positive(*shape: int | None) -> TableSpec:
    return TableSpec(shape, 1e-30, _MAX_POSITIVE)


def rounded(values: Any, decimals: int = 3) -> Floats:
    """A trained model's large tables are kept as its file holds them, to a useful precision."""
    return np.asarray(np.round(values, decimals) + 0.0)


def _checked(given: Any, name: str, spec: TableSpec) -> Floats:
    values = checks.numbers(given, f"tables.{name}", *spec.shape)
    if not ((values >= spec.lowest) & (values <= spec.highest)).all():
        raise InputError(f"tables.{name} must be from {spec.lowest:g} to {spec.highest:g}")
    return values


def load(
    model: PathLike,
    kind: str,
    shipped: Sequence[str],
    tables: Mapping[str, TableSpec],
    build: Callable[[dict[str, Floats], dict[str, Any]], Model],
    added: Sequence[Mapping[str, TableSpec]] = (),
) -> Model:
    """A shipped model by name, or a file. `build` takes its tables and what it was trained on.

    `added` has the tables that each format version from 2 adds or reshapes.
    """
    if model in shipped:
        model = SHIPPED_FOLDER / f"{model}.json.gz"
    elif shipped and os.fspath(model) != "-" and not Path(model).exists():
        raise InputError(f"there is no model {model}; give a file or one of {', '.join(shipped)}")

    def interpret(content: dict[str, Any], version: int) -> Model:
        specs = {name: spec for one in (tables, *added)[:version] for name, spec in one.items()}
        require_keys(content, "the model", ("tables", "trained_on"))
        require_keys(content["tables"], "tables", specs)
        if not isinstance(content["trained_on"], dict):
            raise InputError("trained_on must be an object")
        found = {
            name: _checked(content["tables"][name], name, spec) for name, spec in specs.items()
        }
        return build(found, content["trained_on"])

    return read_json_model(model, f"strandwise-{kind}", 1 + len(added), interpret)


def save(
    path: PathLike,
    kind: str,
    tables: Mapping[str, Any],
    trained_on: dict[str, Any],
    version: int = 1,
) -> None:
    listed = {name: np.asarray(values).tolist() for name, values in tables.items()}
    content = {"trained_on": trained_on, "tables": listed}
    write_json_model(path, f"strandwise-{kind}", version, content)
