"""ChromHMM's table of experiments, and lists of chromosome sizes."""

from pathlib import Path
from typing import NamedTuple

from ..files.reading import PathLike, loose_cells, open_source
from .reader import read_table


class Experiment(NamedTuple):
    cell: str
    mark: str
    path: Path
    control: Path | None = None


def read_mark_table(path: PathLike, folder: PathLike) -> list[Experiment]:
    """Rows of cell type, mark, file and perhaps a control's file. Files are found from `folder`."""
    with open_source(path) as source:
        lines = [(number, line.strip()) for number, line in enumerate(source.text(), start=1)]
    experiments: list[Experiment] = []
    for number, line in lines:
        cells = loose_cells(line)
        if not cells or line.startswith("#"):
            continue
        files = [Path(folder, name) for name in cells[2:]]
        if not experiments and (len(cells) < 3 or cells[1].lower() == "mark"):
            continue  # a title or a header
        if len(files) not in (1, 2):
            raise source.error("expected a cell type, a mark, a file and perhaps a control", number)
        for absent in (file for file in files if not file.is_file()):
            raise source.error(f"there is no file {absent}", number)
        experiments.append(Experiment(cells[0], cells[1], *files))
    if not experiments:
        raise source.error("expected rows of a cell type, a mark and a file")
    return experiments


def read_sizes(path: PathLike) -> dict[str, int]:
    """From chrom.sizes or a FASTA index."""
    with open_source(path) as source:
        table = read_table(source, leading=2)
    if len(table.columns) < 2:
        raise table.error("expected a chromosome's name and its size", 0)
    if not table.row(0)[1][:1].isdigit():
        table = table.without_header()
    table.refuse(table.columns[0].is_duplicated(), 0, "each name once")
    return dict(zip(table.columns[0], table.coordinates(1).tolist(), strict=True))
