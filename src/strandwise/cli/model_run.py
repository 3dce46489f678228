"""What the `strandwise hmm` commands share: reading a model and its data, and finishing."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from strandwise.data.profile import Profile
from strandwise.data.sequences import in_groups, listed
from strandwise.data.series import Series
from strandwise.errors import InputError, ObservationError
from strandwise.formats.files.reading import display_name
from strandwise.formats.model_file import read_model_file
from strandwise.formats.models.observations import read_observations
from strandwise.hmm import StayOrRedraw
from strandwise.output.drafts import staged
from strandwise.output.streams import open_output

from .common import announced, command_line, conclude, progress, write_page


class ModelRun:
    """A model, its data, and where the results go."""

    def __init__(
        self,
        stack: contextlib.ExitStack,
        model: str,
        output: str,
        report: str | None,
        threads: int | None,
        data: tuple[str, ...] = (),
        columns: str | None = None,
        *,
        place_columns: dict[str, str] | None = None,
        second_input: str | None = None,
        second_output: str | None = None,
    ) -> None:
        self.stack, self._places = stack, place_columns
        outputs = staged([output, report, second_output], inputs=[model, *data, second_input])
        self.output, self._report, self.second_output = stack.enter_context(outputs)
        self.show = stack.enter_context(progress())
        self.saved, self.threads, self.data = read_model_file(model), threads, data
        self.model = self.saved.model
        self.columns = [c.strip() for c in columns.split(",")] if columns else self.saved.columns
        self.files: dict[str, str] = {}  # of each sequence
        self.answer = ""
        self.notes: list[str] = []
        self._empty: list[str] = []

    def _checked(self, series: Series, path: str) -> Series:
        if series.name in self.files:
            raise InputError(
                f"{self.files[series.name]} and {display_name(path)} both have a sequence named "
                f"{series.name}; give each its own name"
            )
        self.files[series.name] = display_name(path)
        if len(series.columns) > 1:  # later files, and a trained model, go by these names
            self.columns = self.columns or list(series.columns)
        if len(series.values) == 0:
            self._empty.append(series.name)
        return series

    def series(self) -> Iterator[Series]:
        for path in self.data:
            found = read_observations(path, self.model, self.columns, self._places)
            for series in announced(found, self.show):
                yield self._checked(series, path)
        if self._empty:
            self.notes.append(f"{len(self._empty):,} sequence(s) are empty: {listed(self._empty)}.")

    def groups(self) -> Iterator[list[Series]]:
        return map(list, in_groups(self.series(), lambda series: series.values.size))

    @contextlib.contextmanager
    def arguments(self, group: list[Series]) -> Iterator[dict[str, Any]]:
        """What the model's methods take. Errors inside are given their place in the files."""
        by_distance = isinstance(self.model.transitions, StayOrRedraw)
        try:
            yield {
                "sequences": [series.values for series in group],
                "distances": [series.gaps() for series in group] if by_distance else None,
                "threads": self.threads,
            }
        except ObservationError as error:
            series = group[error.sequence]
            place = f"{self.files[series.name]}, {series.place(error.position)}"
            raise InputError(f"{place}: {error.cause}") from None

    def open(self, path: Path) -> TextIO:
        return self.stack.enter_context(open_output(path))

    def profile(self, columns: Any) -> Profile:
        return Profile(columns, wanted=self._report is not None)

    def finish(self, title: str, answer: str, method: str, **contents: Any) -> None:
        if self._report:
            from strandwise.report.model_report import model_report

            contents |= {"title": title, "answer": answer, "method": method, "notes": self.notes}
            write_page(self._report, model_report(self.model, command=command_line(), **contents))
        self.answer = answer


@contextlib.contextmanager
def model_run(**options: Any) -> Iterator[ModelRun]:
    """Results take effect, and are announced, only if the block succeeds."""
    with contextlib.ExitStack() as stack:
        run = ModelRun(stack, **options)
        yield run
    conclude(run.answer, warnings=run.notes)
