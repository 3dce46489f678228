"""The public calls."""

import os
from collections.abc import Mapping

from strandwise.arguments import require_range, seed_of_fit
from strandwise.errors import InputError, wrong_type
from strandwise.formats.files.reading import PathLike
from strandwise.hmm import HMM
from strandwise.inputs.files import file_names
from strandwise.inputs.kinds import SequencesLike
from strandwise.inputs.proteins import as_proteins
from strandwise.messages import note
from strandwise.progress import Progress
from strandwise.results.calls import analysis_call

from .evaluation import score
from .model import ESM, checked_model, load_model
from .prediction import PlainPredictor, Predictor, Topology, topologies_of
from .records import Skipped, labelled, usable
from .result import Evaluation, Topologies, Training
from .training.fitting import Schedule, fit_model

_MAX_PLOTS = 2000


def _is_esm(model: object) -> bool:
    return isinstance(model, str) and model.lower() == ESM


def _predictor(model: HMM | Training | PathLike | None, weights: PathLike | None) -> Predictor:
    if _is_esm(model):
        from .esm.model import EsmPredictor

        if not isinstance(weights, str | os.PathLike | None):
            raise wrong_type("weights", weights, "a folder")
        return EsmPredictor.shipped(weights)
    if weights is not None:
        raise InputError("`weights` goes with `model='esm'`")
    if isinstance(model, Training):
        return PlainPredictor(model.model)
    return PlainPredictor(
        checked_model(model, "`model`") if isinstance(model, HMM) else load_model(model)
    )


def _labels_by_name(predictions: SequencesLike) -> Mapping[str, str]:
    if isinstance(predictions, Mapping):
        for name, labels in predictions.items():
            if not isinstance(labels, str) or labels.strip("IOMSBU"):
                raise InputError(f"`predictions`: the labels of {name} must be I, O, M, S and B")
        return predictions
    is_list = isinstance(predictions, list) and all(isinstance(p, Topology) for p in predictions)
    if not (is_list or isinstance(predictions, Topologies)):
        predictions = as_proteins(predictions, "predictions", labelled=True)
    return {protein.name: protein.labels or "" for protein in predictions}


@analysis_call
def predict(
    proteins: SequencesLike,
    model: HMM | Training | PathLike | None = None,
    *,
    weights: PathLike | None = None,
    plots: int = 100,
    skipped: Skipped | None = None,
    threads: int | None = None,
    progress: Progress = None,
) -> Topologies:
    """Find transmembrane helices and signal peptides (Krogh et al. 2001; Käll et al. 2004).

    Args:
        proteins: FASTA or 3line, a sequence, a dict of them, or Biopython or `Protein` records.
        model: A model, its file, `tmbed` (the default), or `esm`. That one is slower and more
            accurate, calls beta barrels, and needs the `esm` extra (Lin et al. 2023).
        weights: For `esm`, a folder with ESM-2's `model.safetensors`. By default it is fetched
            from Hugging Face, once.
        plots: The most proteins that the report plots, membrane proteins first.
        skipped: Is given the names of the records that were left out.

    Returns:
        A `Topology` for each protein, in order. They are kept on disk, at 34 bytes a residue.

    Example:
        ```python
        topologies = sw.topology.predict("examples/proteins.fa")
        topologies["channel"].segments
        topologies.save("helices.gff3", format="gff3")
        ```
    """
    require_range("plots", plots, 0, _MAX_PLOTS)
    if not isinstance(skipped, Skipped | None):
        raise wrong_type("skipped", skipped, "a Skipped")
    given = usable(as_proteins(proteins, "proteins"), skipped or Skipped())
    return Topologies(
        topologies_of(given, _predictor(model, weights), threads), plots, _is_esm(model)
    )


@analysis_call
def train(
    proteins: SequencesLike,
    *,
    seed: int | None = None,
    threads: int | None = None,
    progress: Progress = None,
) -> Training:
    """Fit a model by Baum-Welch, and then by conditional maximum likelihood (Krogh et al. 2001).

    Args:
        proteins: 3line, or `Protein` records with labels. Ten or more must have a helix.

    Returns:
        The model, for `predict`. `save` writes its file.

    Example:
        ```python
        found = sw.topology.predict("examples/proteins.fa")
        labelled = [
            sw.topology.Protein(f"{one.name}{copy}", one.residues, one.labels)
            for one in found
            for copy in range(4)
        ]
        sw.topology.train(labelled).save("model.json")
        ```
    """
    seed = seed_of_fit(seed)
    fitted = fit_model(as_proteins(proteins, "proteins", labelled=True), Schedule(), seed, threads)
    return Training(*fitted, trained_on={"files": file_names(proteins), "seed": seed})


@analysis_call
def evaluate(
    predictions: SequencesLike = None,
    truth: SequencesLike = None,
    *,
    model: HMM | Training | PathLike | None = None,
    weights: PathLike | None = None,
    threads: int | None = None,
    progress: Progress = None,
) -> Evaluation:
    """Score predicted topologies against known ones.

    Args:
        predictions: The result of `predict`, 3line, or a dict of labels by name. Without them, the
            model predicts.
        truth: 3line, or `Protein` records with labels.
        model: As in `predict`.
        weights: As in `predict`.

    Returns:
        Each measure of accuracy, with Wilson's 95% interval. `save` writes the table.

    Example:
        ```python
        sw.topology.predict("examples/proteins.fa").save("labelled.3line", format="3line")
        sw.topology.evaluate(truth="labelled.3line").to_frame()
        ```
    """
    if truth is None:
        raise InputError("give the labelled proteins as `truth`")
    if predictions is not None and model is not None:
        raise InputError("give `model` or `predictions`, not both")
    proteins = labelled(as_proteins(truth, "truth", labelled=True))
    if predictions is not None:
        return Evaluation(score(_labels_by_name(predictions), proteins))
    if model is None or _is_esm(model):
        note(
            "The shipped model was trained on TMbed's proteins, so on those and their relatives "
            "these figures are too good."
        )
    found = topologies_of(proteins, _predictor(model, weights), threads)
    return Evaluation(score({protein.name: protein.labels for protein in found}, proteins))
