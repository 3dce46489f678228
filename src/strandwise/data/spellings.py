"""Matching the sequence names of two files."""

import re
from collections import Counter
from collections.abc import Iterable

from .sequences import name_key


def _loose_key(name: str) -> str:
    return re.sub(r"^([a-z]+_?[a-z]*\d{5,})\.\d+$", r"\1", name_key(name))


class Spellings:
    """A name finds itself, or the one name that differs by "chr" or an accession's version."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = dict.fromkeys(names)
        times = Counter(map(_loose_key, self.names))
        self._loose = {key: name for name in self.names if times[key := _loose_key(name)] == 1}

    def find(self, name: str) -> str | None:
        return name if name in self.names else self._loose.get(_loose_key(name))
