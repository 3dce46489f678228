"""The ends of scaffolds, which some inputs do not show."""

from dataclasses import dataclass

from strandwise.errors import InputError
from strandwise.messages import beside

_MANY_SCAFFOLDS, _MIN_RECORDS_EACH, _MAX_UNSEEN = 100, 500, 0.02


@dataclass
class UnseenEnds:
    """An input that stops at each scaffold's last record lacks the homozygous run after it.

    Such runs are the long ones that recent ancestors leave, and on average each is as long as the
    run before the first record. A tiny scaffold is seen only if it has a variant, and so looks old.
    """

    scaffolds: int = 0
    records: int = 0
    unseen: int = 0  # called sites
    seen: int = 0

    def add(self, scaffolds: int, records: int, unseen: int, seen: int) -> None:
        self.scaffolds += scaffolds
        self.records += records
        self.unseen += unseen
        self.seen += seen

    def check(self) -> None:
        if self.scaffolds < _MANY_SCAFFOLDS:
            return
        if (each := self.records // self.scaffolds) < _MIN_RECORDS_EACH:
            why = f"They have on average {each} records, and {_MIN_RECORDS_EACH} are needed"
        elif (fraction := self.unseen / max(self.unseen + self.seen, 1)) > _MAX_UNSEEN:
            why = (
                f"The ends are about {beside(fraction, '.1%', _MAX_UNSEEN)} of the called sites, "
                f"and the limit is {_MAX_UNSEEN:.0%}"
            )
        else:
            return
        raise InputError(
            f"the input does not show the homozygous ends of its {self.scaffolds:,} scaffolds, so "
            f"the sizes would be too large. {why}. Give a VCF with the callable regions as "
            "`masks`, or only the long scaffolds"
        )
