"""Model files: JSON with a format version, described in docs/model-files.md."""

from dataclasses import dataclass, field
from typing import Any

from strandwise.errors import InputError, wrong_type
from strandwise.hmm import HMM
from strandwise.hmm.description import describe, model_from

from .files.reading import PathLike
from .models.json_model import read_json_model, write_json_model

FORMAT = "strandwise-hmm"
VERSION = 1
_EXTRAS = {"description": str, "trained_on": dict, "columns": list, "cpg": dict, "chromatin": dict}


@dataclass(frozen=True)
class ModelFile:
    model: HMM
    description: str = ""
    trained_on: dict[str, Any] = field(default_factory=dict)
    columns: list[str] = field(default_factory=list)  # of a table, that hold the observations
    cpg: dict[str, Any] = field(default_factory=dict)  # how `strandwise cpg call` uses the model
    chromatin: dict[str, Any] = field(default_factory=dict)  # the size of its bins

    def __post_init__(self) -> None:
        """The columns and the bin size go with the model, so that it reads data alike by itself."""
        model = self.model
        if not self.columns:
            object.__setattr__(self, "columns", list(model.data_columns))
        if model.data_bin_size and "bin_size" not in self.trained_on:
            object.__setattr__(
                self, "trained_on", self.trained_on | {"bin_size": model.data_bin_size}
            )
        model.data_columns, model.data_bin_size = (
            tuple(self.columns),
            self.trained_on.get("bin_size"),
        )


def _interpret(content: dict[str, Any]) -> ModelFile:
    extras = {key: content.pop(key) for key in _EXTRAS if key in content}
    for key, value in extras.items():
        if not isinstance(value, _EXTRAS[key]):
            kind = {str: "text", dict: "an object", list: "a list"}[_EXTRAS[key]]
            raise InputError(f"{key} must be {kind}")
    if not all(isinstance(column, str) for column in extras.get("columns", ())):
        raise InputError("columns must be a list of names")
    return ModelFile(model_from(content), **extras)


def read_model_file(path: PathLike) -> ModelFile:
    return read_json_model(path, FORMAT, VERSION, lambda content, _: _interpret(content))


def read_model(path: PathLike) -> HMM:
    """Open a model file.

    Args:
        path: JSON, plain or compressed.

    Returns:
        The model.

    Example:
        ```python
        sw.read_model("examples/weather.json").viterbi("yellow yellow grey").names
        ```
    """
    return read_model_file(path).model


def write_model_file(saved: ModelFile, path: PathLike) -> None:
    extras = {key: getattr(saved, key) for key in _EXTRAS if getattr(saved, key)}
    write_json_model(path, FORMAT, VERSION, extras | describe(saved.model))


def write_model(model: HMM, path: PathLike, *, trained_on: dict[str, Any] | None = None) -> None:
    """Write a model file. Reading it back gives the same parameters, bit for bit.

    Args:
        model: The model.
        path: JSON; compressed if it ends in `.gz`.
        trained_on: Facts to keep with it.
    """
    if not isinstance(model, HMM):
        raise wrong_type("model", model, "an HMM")
    write_model_file(ModelFile(model, trained_on=trained_on or {}), path)
