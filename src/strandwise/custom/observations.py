"""A user's model, with its data."""

from collections.abc import Iterator, Sequence
from typing import Any

from numpy.typing import NDArray

from strandwise.data.series import Series
from strandwise.formats.model_file import ModelFile, read_model_file
from strandwise.formats.models.observations import ObservationKind
from strandwise.hmm import HMM
from strandwise.inputs.files import as_file
from strandwise.inputs.kinds import Columns
from strandwise.messages import warn

from .reader import SeriesReader
from .tracks.bin_size import BinSize
from .tracks.binning import Gaps


def as_model_file(model: Any) -> ModelFile:
    """Also from a fit or a result, or from an analysis's model."""
    if isinstance(saved := getattr(model, "model_file", None), ModelFile):
        return saved
    for candidate in (model, getattr(model, "hmm", None), getattr(model, "model", None)):
        if isinstance(candidate, HMM):
            return ModelFile(candidate)
    return read_model_file(as_file(model, "model", "an HMM, or a model file's path or text"))


class Observations(SeriesReader):
    """The data as a model's emissions and transitions take them."""

    def __init__(
        self,
        model: Any,
        data: Any,
        columns: Sequence[str] | str | None,
        place_columns: Columns,
        bin_size: BinSize,
        gaps: Gaps,
        threads: int | None,
    ) -> None:
        self.saved = as_model_file(model)
        kind = ObservationKind.of(self.saved.model)
        super().__init__(data, kind, columns, place_columns, bin_size, gaps, threads)
        self.columns = self.columns or list(self.saved.columns)

    def series(self) -> Iterator[Series]:
        yield from super().series()
        trained = self.saved.trained_on.get("bin_size", self.saved.chromatin.get("bin_size"))
        if isinstance(trained, int) and isinstance(self.bin_size, int) and trained != self.bin_size:
            warn(
                f"The model was trained on bins of {trained:,} bases, and these have "
                f"{self.bin_size:,}; its transitions and emissions are for its own `bin_size`."
            )

    def _as_values(self, values: Any) -> NDArray[Any]:
        return self.saved.model.emissions.observations(values)
