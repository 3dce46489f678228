"""The ancestry of each stretch of each chromosome, by copying from reference haplotypes."""

from .painter import Painting, paint
from .study import Study, open_study

__all__ = ["Painting", "Study", "open_study", "paint"]
