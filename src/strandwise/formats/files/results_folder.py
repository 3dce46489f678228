"""A folder of results, with `run.json` to say how they were made."""

import contextlib
import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from strandwise import __version__
from strandwise.data.sequences import listed
from strandwise.errors import InputError

from .reading import PathLike
from .writing import open_output, staged

RECORD = "run.json"


def earlier_record(folder: Path) -> dict[str, Any]:
    with contextlib.suppress(OSError, ValueError):
        if isinstance(record := json.loads((folder / RECORD).read_bytes()), dict):
            return record
    return {}


class ResultsFolder:
    def __init__(self, analysis: str, drafts: Mapping[str, Path], older: list[str]) -> None:
        self._analysis, self._drafts = analysis, drafts
        self.older = older  # results of an earlier run that this one does not replace

    def __getitem__(self, name: str) -> Path:
        return self._drafts[name]

    @property
    def notes(self) -> list[str]:
        note = f"The folder also has files of an earlier run: {listed(self.older)}."
        return [note] * bool(self.older)

    def write(self, name: str, writer: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        """Call `writer` with the file as its last argument, if it is among this run's."""
        if name not in self._drafts:
            return None
        with open_output(self[name]) as stream:
            return writer(*arguments, stream, **options)

    def record(self, command: str, **facts: Any) -> None:
        files = {"files": list(self._drafts), "files_of_earlier_runs": self.older}
        record = {"analysis": self._analysis, "version": __version__, "command": command}
        with open_output(self[RECORD]) as stream:
            json.dump(
                record | facts | files, stream, indent=2, default=lambda array: array.tolist()
            )
            stream.write("\n")


@contextlib.contextmanager
def results_folder(
    path: PathLike, analysis: str, names: Iterable[str], *, inputs: Iterable[PathLike | None]
) -> Iterator[ResultsFolder]:
    """Drafts of the named files, which take effect together if the block succeeds."""
    folder, names = Path(path), [*names, RECORD]
    if str(path) == "-" or (folder.exists() and not folder.is_dir()):
        raise InputError(f"{path} is not a folder; give a folder for the results")
    earlier = earlier_record(folder)
    if earlier.get("analysis", analysis) != analysis:
        raise InputError(
            f"{folder} holds the results of `{earlier['analysis']}`; give another folder"
        )
    before = [*earlier.get("files", ()), *earlier.get("files_of_earlier_runs", ())]
    older = [str(name) for name in before if name not in names and (folder / str(name)).exists()]
    made = [parent for parent in (folder, *folder.parents) if not parent.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {folder}: {error.strerror}") from None
    try:
        with staged([folder / name for name in names], inputs=inputs) as drafts:
            yield ResultsFolder(analysis, dict(zip(names, drafts, strict=True)), older)
    except BaseException:
        with contextlib.suppress(OSError):  # one that holds checkpoints stays
            for parent in made:
                parent.rmdir()
        raise
