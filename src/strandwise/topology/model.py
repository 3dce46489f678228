"""A topology model is an ordinary hidden Markov model with particular labels."""

from pathlib import Path

from strandwise.errors import InputError
from strandwise.formats.files.reading import PathLike, display_name
from strandwise.formats.model_file import read_model
from strandwise.hmm import HMM, Categorical

from .architecture import AMINO_ACIDS, LABELS

SHIPPED = Path(__file__).parent / "models" / "tmbed.json"


def require_topology_model(model: HMM) -> HMM:
    alphabet = model.emissions.alphabet if isinstance(model.emissions, Categorical) else None
    if alphabet is None or sorted(alphabet.symbols) != sorted(AMINO_ACIDS):
        raise InputError("a topology model needs categorical emissions over the 20 amino acids")
    if model.label_names != LABELS:
        raise InputError(f"a topology model's states have the labels {', '.join(LABELS)}, in order")
    return model


def load_model(path: PathLike | None = None) -> HMM:
    """The shipped model, or a file from `topology train`."""
    model = read_model(path or SHIPPED)
    try:
        return require_topology_model(model)
    except InputError as error:
        raise InputError(f"{display_name(path or SHIPPED)}: {error}") from None
