"""The errors that are the user's to mend. Any other exception is a bug."""

from collections.abc import Mapping


class InputError(ValueError):
    """A file, model or argument is wrong. The message names the place, cause and remedy."""


class ObservationError(InputError):
    """Something is wrong at one position of one sequence, both counted from 0."""

    def __init__(self, position: int, cause: str, sequence: int = 0) -> None:
        super().__init__(position, cause, sequence)
        self.position, self.cause, self.sequence = position, cause, sequence

    def __str__(self) -> str:
        return f"sequence {self.sequence}, position {self.position} (counted from 0): {self.cause}"


class ImpossibleSequenceError(ObservationError):
    """The model gives a sequence probability zero, so it has no path and no posterior."""


class NamedColumns(dict[str, str | int]):
    """The columns that an option names, so that a message can point to that option."""

    def __init__(self, usage: str, columns: Mapping[str, str | int]) -> None:
        super().__init__(columns)
        self.usage = usage

    @staticmethod
    def advice(columns: object, role: str) -> str:
        return getattr(columns, "usage", "columns={'ROLE': NAME}").replace("ROLE", role)
