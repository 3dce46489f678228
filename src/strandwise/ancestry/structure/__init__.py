"""Running from STRUCTURE's parameter files, and writing its output files."""

from .options import Options, options_of
from .running import StructureRun, run_structure

__all__ = ["Options", "StructureRun", "options_of", "run_structure"]
