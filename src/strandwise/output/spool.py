"""Results that grow with a genome are kept on disk."""

import itertools
import os
import pickle
import tempfile
import weakref
from array import array
from collections.abc import Iterator
from typing import Any, Generic, TypeVar, cast

Item = TypeVar("Item")
_HELD_BYTES, _HELD_NAMES = 2**24, 100_000


class ScratchFile:
    """A nameless file that goes when this does. Threads can read it at once, and it pickles."""

    def __init__(self, content: bytes = b"") -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self.close = weakref.finalize(self, self._file.close)
        self.size = 0
        self.write(content)

    def write(self, content: bytes | memoryview, offset: int | None = None) -> None:
        """By default at the end."""
        rest, offset = memoryview(content), self.size if offset is None else offset
        while rest:
            written = os.pwrite(self._file.fileno(), rest[: 2**30], offset)
            rest, offset = rest[written:], offset + written
        self.size = max(self.size, offset)

    def read(self, start: int, stop: int) -> bytes:
        pieces = ((min(2**30, stop - at), at) for at in range(start, stop, 2**30))
        return b"".join(os.pread(self._file.fileno(), *piece) for piece in pieces)

    def __reduce__(self) -> tuple[Any, ...]:
        return ScratchFile, (self.read(0, self.size),)


class DiskList(Generic[Item]):
    """Arrays that come back from the disk are read-only."""

    def __init__(self) -> None:
        self._held: list[Item] = []
        self._file, self._bounds, self._room = ScratchFile(), array("q", [0]), _HELD_BYTES
        self._firsts = array("q", [0])  # where each item begins in `_bounds`

    def append(self, item: Item, size: int = _HELD_BYTES) -> None:
        """The first items whose `size` in bytes is given stay in memory, which is quicker."""
        self._room -= size
        if self._room > 0:
            self._held.append(item)
        else:
            # Arrays go to the file as they are, without being copied into the pickle first.
            buffers: list[pickle.PickleBuffer] = []
            rest = pickle.dumps(item, protocol=5, buffer_callback=buffers.append)
            for content in (memoryview(rest), *(buffer.raw() for buffer in buffers)):
                self._file.write(content)
                self._bounds.append(self._file.size)
            self._firsts.append(len(self._bounds) - 1)

    def __len__(self) -> int:
        return len(self._held) + len(self._firsts) - 1

    def __getitem__(self, index: int) -> Item:
        if (index := range(len(self))[index] - len(self._held)) < 0:
            return self._held[index]
        bounds = self._bounds[self._firsts[index] : self._firsts[index + 1] + 1]
        rest, *buffers = itertools.starmap(self._file.read, itertools.pairwise(bounds))
        return cast(Item, pickle.loads(rest, buffers=buffers))

    def __iter__(self) -> Iterator[Item]:
        return map(self.__getitem__, range(len(self)))


class FirstPlaces:
    """Where each name was first met. A metagenome's millions go in a scratch database."""

    def __init__(self) -> None:
        self._held: dict[str, int] = {}
        self._database: Any = None

    def earlier(self, name: str, place: int) -> int | None:
        """The place that a name already has. If it has none, it is given this one."""
        if (first := self._held.get(name)) is not None:
            return first
        if len(self._held) < _HELD_NAMES:
            self._held[name] = place
            return None
        import sqlite3

        key = name.encode(errors="surrogatepass")
        try:
            if self._database is None:
                connection = sqlite3.connect("", check_same_thread=False)
                weakref.finalize(self, connection.close)
                self._database = connection.executescript(
                    "PRAGMA journal_mode = OFF; PRAGMA cache_size = -8000; "
                    "CREATE TABLE places (name BLOB PRIMARY KEY, place) WITHOUT ROWID"
                )
            self._database.execute("INSERT INTO places VALUES (?, ?)", (key, place))
        except sqlite3.IntegrityError:
            found = self._database.execute("SELECT place FROM places WHERE name = ?", (key,))
            return int(found.fetchone()[0])
        except sqlite3.OperationalError as error:
            raise OSError(f"{error}, in the temporary folder") from None
        return None
