"""What the calls share."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

from strandwise.data.genes import Gene
from strandwise.data.sequences import SequenceRecord, listed
from strandwise.errors import wrong_type
from strandwise.formats.files.reading import PathLike
from strandwise.inputs.files import file_names
from strandwise.messages import warn

from ..result.predictions import Predictions

if TYPE_CHECKING:
    from ..eukaryote.model import EukaryoteModel
    from ..splice.model import SpliceModel

Model = TypeVar("Model")
Trained = TypeVar("Trained", "EukaryoteModel", "SpliceModel")
Found = TypeVar("Found", bound=Predictions)


def as_model(value: Any, kind: type[Model], load: Callable[[PathLike], Model]) -> Model:
    if isinstance(value, str | os.PathLike):
        return load(value)
    if not isinstance(model := getattr(value, "model", value), kind):
        raise wrong_type("model", value, f"a name, a path, a {kind.__name__} or a result with one")
    return model


def drained(waiting: deque[SequenceRecord]) -> Iterator[SequenceRecord]:
    """Records that were read ahead, so that each is freed once it is done."""
    while waiting:
        yield waiting.popleft()


def with_files(model: Trained, *inputs: Any) -> Trained:
    return replace(model, trained_on={"files": file_names(*inputs), **model.trained_on})


def filled(found: Found, parts: Iterable[tuple[SequenceRecord, list[Gene]]]) -> Found:
    for record, genes in parts:
        found.add(record, genes)
    empty = [sequence.name for sequence in found.sequences if sequence.length == 0]
    warn_of_empty(empty[:5], len(empty))
    return found


def warn_of_empty(first: list[str], count: int) -> None:
    if count:
        more = f" and {count - len(first):,} more" if count > len(first) else ""
        warn(f"{count:,} sequence(s) are empty: {listed(first)}{more}.")
