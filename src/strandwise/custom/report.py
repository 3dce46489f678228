"""The reports of a run of the user's own model."""

import math
from collections.abc import Sequence

from strandwise.formats.model_file import ModelFile
from strandwise.hmm import HMM, Fit
from strandwise.report.diagram import model_section
from strandwise.report.page import MAX_ROWS, Page, Section
from strandwise.report.references import RABINER_1989
from strandwise.report.style import COLOURS

from .levels import Levels
from .plots import plot_data, plot_state_counts, plot_states, plot_training
from .profile import Profile

_METHODS = {
    "viterbi": "The Viterbi algorithm found the most probable path.",
    "posterior": "Each site has its most probable state, by the forward-backward algorithm.",
    "legal": "Of the paths that the model allows, this has the most sites right on average.",
    "forward-backward": "The forward-backward algorithm gave each state's posterior probability.",
    "sample": "States were drawn from the model's chain, and observations from the states.",
}
_TITLES = {"forward-backward": "Posteriors", "sample": "Sample"}


def model_page(title: str, model: HMM, method: str, *sections: Section) -> Page:
    return Page(title, [*sections, model_section(model)], method, [RABINER_1989])


def states_page(model: HMM, profile: Profile, method: str) -> Page:
    caption = "Long sequences are averaged in bins."
    if len(profile.layout.names) > (drawn := len(profile.tracks())):
        caption += f" These are the first {drawn}."
    if len(profile.columns) > len(COLOURS):
        caption += f" The {len(COLOURS)} commonest states are shown."
    section = Section("Along the sequence", caption, plot_states(profile))
    return model_page(_TITLES.get(method, "Hidden states"), model, _METHODS[method], section)


def likelihood_page(model: HMM, scores: Sequence[tuple[str, int, float]]) -> Page:
    rows = [[name, f"{score:,.4f}"] for name, _, score in scores[:MAX_ROWS]]
    caption = f"The first {MAX_ROWS} of {len(scores):,}." if len(scores) > MAX_ROWS else ""
    method = "The forward algorithm summed over all paths. Logarithms are natural."
    table = Section("Sequences", caption, None, ["Name", "Log-likelihood"], rows)
    return model_page("Likelihood", model, method, table)


def training_page(saved: ModelFile, log_likelihoods: Sequence[float]) -> Page:
    facts = saved.trained_on
    method = "Viterbi training" if facts["method"] == "viterbi" else "The Baum-Welch algorithm"
    method += (
        f" ran from the given model and {facts['restarts']} random start(s); the best is kept."
    )
    section = Section("Training", figure=plot_training(log_likelihoods))
    return model_page("Trained model", saved.model, method, section)


def _counts_section(fit: Fit) -> Section:
    chosen = fit.model.n_states
    rows = [
        [
            str(count),
            *("" if math.isnan(value) else f"{value:,.2f}" for value in (total, bic)),
            f"{size:,}",
            "; ".join(filter(None, ["Chosen" if count == chosen else "", problem])),
        ]
        for count, total, size, bic, problem in fit.state_counts
    ]
    header = ["States", "Log-likelihood", "BIC", "Parameters", ""]
    figure = plot_state_counts(fit.state_counts, chosen)
    return Section("The number of states", "A lower BIC is better.", figure, header, rows)


def learning_page(saved: ModelFile, fit: Fit, levels: Levels) -> Page:
    model = saved.model
    rows = [
        [
            name,
            f"{sites / max(levels.sites.sum(), 1):.2%}",
            f"{runs:,}",
            f"{sites / max(runs, 1):,.1f}",
        ]
        for name, sites, runs in zip(model.states, levels.sites, levels.segments, strict=True)
    ]
    caption = (
        "Colours and the table are of the Viterbi path. The figure has the first sequences and "
        "columns, thinned if they are long, with far outliers at its edge."
    )
    header = ["State", "Sites", "Segments", "Mean length (sites)"]
    sections = [Section("The data", caption, plot_data(levels, model.states), header, rows)]
    method = (
        f"The emissions are {saved.trained_on['emissions']}. The Baum-Welch algorithm ran from "
        "many starts, and the best was improved by splitting and merging states."
    )
    if len(fit.state_counts) > 1:
        sections.append(_counts_section(fit))
        method += " The Bayesian information criterion (BIC) chose the number of states."
    return model_page("Learned model", model, method, *sections)
