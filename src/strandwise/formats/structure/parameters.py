"""STRUCTURE's mainparams and extraparams: lines of `#define KEY VALUE` among free text."""

import math
import re
from collections.abc import Mapping
from typing import NamedTuple, TextIO

from strandwise.errors import InputError

from ..files.reading import PathLike, open_source
from ..tables.table import is_number

_DEFINITION = re.compile(r'(?i)#define\b\s*(\w*)\s*(?:"([^"]*)"|(.*?)\s*(?://|/\*|$))')


class Setting(NamedTuple):
    key: str
    text: str
    place: str  # for messages

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.place}: {self.key} is {self.text or 'empty'}, but {cause}")

    def number(self, least: float = -math.inf, most: float = math.inf) -> float:
        text = self.text
        if not is_number(text) or re.search(r"[1-9]\d*,\d{3}$", text):
            raise self.error("it must be a number, with no separator of thousands")
        value = float(text.replace(",", "."))
        if not least <= value <= most or not math.isfinite(value):
            raise self.error(f"it must be from {least:,.10g} to {most:,.10g}")
        return value

    def whole(self, least: int, most: int) -> int:
        if not (value := self.number(least, most)).is_integer() or re.search(r"\.000\b", self.text):
            raise self.error("it must be a whole number")
        return int(value)

    def flag(self) -> bool:
        return bool(self.whole(0, 1))


Parameters = Mapping[str, Setting]


def read_parameters(path: PathLike) -> dict[str, Setting]:
    """A later line overrides an earlier one."""
    parameters = {}
    with open_source(path) as source:
        for number, line in source.lines():
            if found := _DEFINITION.match(line):
                key, text = found[1].upper(), found[2] or found[3] or ""
                if key not in ("INFILE", "OUTFILE"):  # only a path may hold spaces
                    text = "".join(text.split()[:1])
                if text or key != "MISSING":
                    parameters[key] = Setting(key, text, f"{source.name}, line {number}")
    return parameters


def parse_parameters(text: str, place: str) -> dict[str, Setting]:
    """From `KEY=VALUE`, with spaces or commas between."""
    pairs = [item.partition("=") for item in re.findall(r"[^\s,]+", text)]
    return {key.upper(): Setting(key.upper(), value, place) for key, _, value in pairs}


def write_parameters(values: Mapping[str, object], stream: TextIO) -> None:
    for key, value in values.items():
        stream.write(
            f'#define {key} "{value}"\n' if " " in str(value) else f"#define {key} {value}\n"
        )
