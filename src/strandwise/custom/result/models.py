"""Results that are about a model as a whole."""

import sys
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from strandwise.errors import InputError
from strandwise.formats.files.reading import PathLike
from strandwise.formats.model_file import ModelFile, write_model_file
from strandwise.hmm import HMM, Fit
from strandwise.output.streams import as_text_cell, open_output
from strandwise.results.base import Result, frame_of

from ..levels import Levels

if TYPE_CHECKING:
    from strandwise.results.types import Axes, DataFrame, Figure, Page


def sequences_in_words(count: int) -> str:
    return f"{count:,} sequence{'' if count == 1 else 's'}"


@dataclass
class ModelResult(Result):
    model: HMM

    def plot_model(self, ax: "Axes | None" = None) -> "Figure":
        """The state diagram."""
        from strandwise.report.diagram import plot_model

        return plot_model(self.model, ax)

    def to_frame(self) -> "DataFrame":
        """Each state's label, start probability and emissions."""
        from strandwise.report.diagram import state_lines

        model = self.model
        emissions = ["; ".join(state_lines(model, state)) for state in range(model.n_states)]
        labels = [model.label_names[index] for index in model.label_indices]
        return frame_of(
            {"state": model.states, "label": labels, "start": model.start, "emissions": emissions}
        )


@dataclass
class Diagram(ModelResult):
    """A model's state diagram."""

    analysis = "hmm show"
    description: str

    @property
    def summary(self) -> str:
        return f"The model has {self.model.n_states} state(s)."

    plot = ModelResult.plot_model

    def save(self, path: PathLike, *, report: PathLike | None = None) -> None:
        """Write it as .svg, .png, .pdf or .txt. A terminal gets text, and a pipe SVG."""
        from strandwise.report.diagram import diagram_in_words
        from strandwise.report.style import rendered

        with self._staged(path, report=report) as (draft,):
            kind = draft.suffix.lower().removeprefix(".") or "svg"
            if kind == "txt" or (draft.name == "-" and sys.stdout.isatty()):
                draft.write_text(diagram_in_words(self.model), encoding="utf-8")
            elif kind in ("svg", "png", "pdf"):
                draft.write_bytes(rendered(self.plot_model(), kind))
            else:
                raise InputError(
                    "name the diagram .svg, .png, .pdf or .txt; `report` writes a page"
                )

    def _page(self) -> "Page":
        from ..report import model_page

        return model_page("Model", self.model, self.description or "A hidden Markov model.")


@dataclass
class Likelihoods(ModelResult):
    """The log-likelihoods of sequences.

    Attributes:
        rows: Each sequence's name, length and natural log-likelihood; -inf if it is impossible.
    """

    analysis = "hmm score"
    rows: list[tuple[str, int, float]] = field(default_factory=list)

    @property
    def summary(self) -> str:
        total = sum(score for *_, score in self.rows)
        return f"The log-likelihood of {sequences_in_words(len(self.rows))} is {total:,.4f}."

    def to_frame(self) -> "DataFrame":
        """A row for each sequence."""
        return frame_of(self.rows, schema=["sequence", "length", "log_likelihood"], orient="row")

    plot = ModelResult.plot_model

    def save(self, path: PathLike, *, report: PathLike | None = None) -> None:
        """Write the table, and the report if it is named."""
        with self._staged(path, report=report) as (draft,), open_output(draft) as stream:
            stream.write("sequence\tlength\tlog_likelihood\n")
            stream.writelines(f"{as_text_cell(n)}\t{size}\t{x:.15g}\n" for n, size, x in self.rows)

    def _page(self) -> "Page":
        from ..report import likelihood_page

        return likelihood_page(self.model, self.rows)


@dataclass
class _FittedModel(ModelResult):
    fit: Fit
    model_file: ModelFile

    def save(self, path: PathLike, *, report: PathLike | None = None) -> None:
        """Write the model file, and the report if it is named."""
        with self._staged(path, report=report) as (draft,):
            write_model_file(self.model_file, draft)


@dataclass
class TrainedModel(_FittedModel):
    """A fitted model, which the other calls take.

    Attributes:
        model (HMM): The fitted model.
        fit (Fit): How its training went.
    """

    analysis = "hmm train"

    @property
    def summary(self) -> str:
        fit = self.fit
        return (
            f"After {len(fit.log_likelihoods) - 1} iteration(s) the log-likelihood is "
            f"{fit.log_likelihoods[-1]:,.4f}, and BIC is {fit.bic:,.2f} with "
            f"{fit.n_parameters:,} free parameters."
        )

    def plot_training(self, ax: "Axes | None" = None) -> "Figure":
        """The log-likelihood at each iteration."""
        from ..plots import plot_training

        return plot_training(self.fit.log_likelihoods, ax)

    plot = plot_training

    def _page(self) -> "Page":
        from ..report import training_page

        return training_page(self.model_file, self.fit.log_likelihoods)


@dataclass
class LearnedModel(_FittedModel):
    """A model learned from data alone, which the other calls take.

    Attributes:
        model (HMM): The model, with states in the order of their means.
        fit (Fit): Its likelihood, and in `state_counts` that of each count that was tried.
    """

    analysis = "hmm learn"
    _levels: Levels

    @property
    def summary(self) -> str:
        fit, tried = self.fit, [row.n_states for row in self.fit.state_counts]
        text = f"Learned {self.model.n_states} state(s) from {fit.n_observations:,} observations"
        if len(tried) > 1:
            text += f", by BIC among {len(tried)} counts from {tried[0]} to {tried[-1]}"
        return (
            f"{text}. The log-likelihood is {fit.log_likelihoods[-1]:,.4f}, and BIC is "
            f"{fit.bic:,.2f} with {fit.n_parameters:,} free parameters."
        )

    def plot_data(self, ax: "Axes | None" = None) -> "Figure":
        """The first sequences, coloured by their Viterbi paths."""
        from ..plots import plot_data

        return plot_data(self._levels, self.model.states, ax)

    plot = plot_data

    def plot_state_counts(self, ax: "Axes | None" = None) -> "Figure":
        """BIC by the number of states."""
        from ..plots import plot_state_counts

        return plot_state_counts(self.fit.state_counts, self.model.n_states, ax)

    def _page(self) -> "Page":
        from ..report import learning_page

        return learning_page(self.model_file, self.fit, self._levels)
