"""Keeping compiled kernels on disk."""

import contextlib
import functools
import hashlib
import inspect
import logging
import pickle
from pathlib import Path
from typing import Any

import llvmlite
import numba


@functools.cache
def _sources_digest(folder: Path) -> str:
    """Kernels call those of their folder and the engine's."""
    sources = sorted({*Path(__file__).parents[1].rglob("*.py"), *folder.glob("*.py")})
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()


@functools.cache
def _announce_compilation() -> None:
    logging.getLogger("strandwise").warning(
        "Compiling the engine for this processor and kind of model. "
        "This takes some seconds and is kept for later runs."
    )


class KernelCache:
    """In place of Numba's cache, which misses edits to a function's callees, and can file one
    process's code under another's signature.

    An entry is one file, sealed by a hash of its contents, the sources and the target, so one
    that is stale, damaged or half written is a miss. Numba's private API only finds the folder and
    serialises machine code. Any failure of it, or of the disk, costs the cache and not the run.
    """

    def __init__(self, function: Any, null_cache: Any) -> None:
        from numba.core.caching import CompileResultCacheImpl

        self._null_cache, self._serialiser = null_cache, CompileResultCacheImpl(function)
        self.cache_path = self._serialiser.locator.get_cache_path()
        sources = _sources_digest(Path(inspect.getfile(function)).parent)
        self._stamp = f"{sources} {numba.__version__} {llvmlite.__version__}"

    def __getattr__(self, name: str) -> Any:
        return getattr(self._null_cache, name)  # whatever else a dispatcher asks for does nothing

    def _file(self, signature: Any, codegen: Any) -> Path:
        variant = hashlib.sha256(repr((signature, codegen.magic_tuple())).encode()).hexdigest()
        return Path(self.cache_path, f"{self._serialiser.filename_base}-{variant[:16]}.nbc")

    def _seal(self, file: Path, entry: bytes) -> bytes:
        return hashlib.sha256(f"{self._stamp} {file.name}".encode() + entry).digest()

    def _load(self, signature: Any, context: Any) -> Any:
        file = self._file(signature, context.codegen())
        stored = file.read_bytes()
        if stored[:32] != self._seal(file, stored[32:]):
            return None
        # Numba's cache would first import all its implementations, SciPy's linear algebra among
        # them, which only compiling needs.
        compiled = self._serialiser.rebuild(context, pickle.loads(stored[32:]))
        return compiled if compiled.signature.args == tuple(signature) else None

    def _save(self, signature: Any, compiled: Any) -> None:
        from numba.core.serialize import dumps

        if self._serialiser.check_cachable(compiled):
            file = self._file(signature, compiled.codegen)
            entry = dumps(self._serialiser.reduce(compiled))
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(self._seal(file, entry) + entry)

    def load_overload(self, *arguments: Any, **options: Any) -> Any:
        with contextlib.suppress(Exception):
            if (compiled := self._load(*arguments, **options)) is not None:
                return compiled
        _announce_compilation()
        return None

    def save_overload(self, *arguments: Any, **options: Any) -> None:
        with contextlib.suppress(Exception):
            self._save(*arguments, **options)
