"""Coalescent hidden Markov models: when species split, and how large populations were."""

from strandwise.data.alignments import Alignment
from strandwise.data.runs import Diploid, Runs
from strandwise.formats.alignments.reading import read_alignment

from .diploid import read_diploid
from .estimates import Bootstrap, Estimate, Scale
from .history import History, estimate_history
from .ils import Sorting, estimate_sorting
from .segments import Segments, expected_segments
from .split import Split, estimate_split

__all__ = [
    "Alignment",
    "Bootstrap",
    "Diploid",
    "Estimate",
    "History",
    "Runs",
    "Scale",
    "Segments",
    "Sorting",
    "Split",
    "estimate_history",
    "estimate_sorting",
    "estimate_split",
    "expected_segments",
    "read_alignment",
    "read_diploid",
]
