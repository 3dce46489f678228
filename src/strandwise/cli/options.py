"""Options that commands share. Each is named as the library's argument that it fills."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])

POPULATION_ROLES, MAP_ROLES = "sample, population", "chrom, position, cm"
BED_ROLES, TSS_ROLES = "chrom, start, end, name", "chrom, start, end, position, strand"


class _FileName(str):
    """A path even if it is mistyped, so that the library never takes it for a sequence."""

    __fspath__ = str.__str__


class FileRole(click.types.StringParamType):
    """Marks an option's value as a file, so that clashes are refused before the work."""

    name = "file"

    def convert(self, value: Any, param: Any, ctx: Any) -> str:
        return _FileName(value)


INPUT, OUTPUT, OUTPUT_FOLDER = FileRole(), FileRole(), FileRole()


class Numbers(click.ParamType):  # type: ignore[type-arg]
    """Separated by commas."""

    name = "numbers"

    def __init__(self, kind: type) -> None:
        self._kind = kind

    def convert(self, value: Any, param: Any, ctx: Any) -> tuple[Any, ...]:
        try:
            return tuple(map(self._kind, value.split(",")))
        except ValueError:
            wanted = "whole numbers" if self._kind is int else "numbers"
            self.fail(f"{value!r} is not {wanted} with commas between", param, ctx)


def options_of(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    """Several options as one, in the order that --help shows."""

    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def columns_option(table: str, roles: str, argument: str = "") -> Callable[[Command], Command]:
    """--TABLE-columns, which says what a table's header and values leave unclear."""

    def named(context: click.Context, parameter: click.Parameter, text: str) -> Any:
        pairs = [part.partition("=") for part in text.split(",") if part]
        if not all(name for _, _, name in pairs):
            raise click.BadParameter(f"write ROLE=NAME or ROLE=NUMBER; the roles are {roles}.")
        return {role.strip().lower(): name.strip() for role, _, name in pairs} or None

    return click.option(
        f"--{table}-columns",
        f"{argument or table.replace('-', '_')}_columns",
        default="",
        metavar="ROLE=NAME,..",
        callback=named,
        help=f"Name or number its columns: {roles}.",
    )


def species_option(text: str) -> Callable[[Command], Command]:
    def names(context: click.Context, parameter: click.Parameter, lists: Any) -> Any:
        return [name.strip() for given in lists for name in given.split(",")] or None

    return click.option("--species", multiple=True, metavar="A,B", callback=names, help=text)


threads_option = click.option(
    "--threads", type=int, metavar="N", help="Default: all available cores."
)
scheduler_option = click.option(
    "--scheduler", "workers", metavar="ADDRESS", help="Run the jobs on this dask cluster."
)
quiet_option = click.option("--quiet", is_flag=True, help="Print only errors and warnings.")
figure_options = options_of(
    click.option("--figures", metavar="DIR", help="Also save the report's figures here."),
    click.option(
        "--figure-format",
        type=click.Choice(["svg", "pdf", "png"], case_sensitive=False),
        default="svg",
        help="Default: svg.",
    ),
)
FIT_SEED, DRAW_SEED = "Default: 1.", "Default: a new one, which is reported."


def whole_numbers(context: click.Context, parameter: click.Parameter, text: str) -> list[int]:
    """The callback of an option that takes numbers and ranges."""
    counts: set[int] = set()
    for part in text.split(","):
        found = re.fullmatch(r"\s*([0-9]{1,5})\s*(?:(?:-|:|\.\.)\s*([0-9]{1,5})\s*)?", part)
        if not found or not 1 <= int(found[1]) <= int(found[2] or found[1]):
            raise click.BadParameter(f"{text!r} is not like 3, 1-8 or 2,4,6.")
        counts.update(range(int(found[1]), int(found[2] or found[1]) + 1))
    return sorted(counts)


def _run_options(seed: str | None) -> Callable[[Command], Command]:
    seed_option = click.option(
        "--seed",
        type=click.IntRange(0),
        metavar="N",
        expose_value=seed is not None,
        help=f"Seed of the random numbers. {seed}" if seed else "Unused: nothing here is random.",
    )
    return options_of(figure_options, threads_option, seed_option, quiet_option)


def file_options(result: str, seed: str | None = None) -> Callable[[Command], Command]:
    """For a command with one result."""
    return options_of(
        click.option(
            "-o", "--output", type=OUTPUT, default="-", metavar="FILE", help=f"Write {result} here."
        ),
        click.option("--report", type=OUTPUT, metavar="FILE", help="Also write an HTML report."),
        _run_options(seed),
    )


def folder_options(seed: str | None = None) -> Callable[[Command], Command]:
    """For a command with several results, which always writes a report."""
    output = click.option(
        "-o",
        "--output",
        type=OUTPUT_FOLDER,
        required=True,
        metavar="DIR",
        help="The results' folder.",
    )
    return options_of(output, _run_options(seed))
