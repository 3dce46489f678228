"""A pytest plugin under which a kernel crashes if it reads or writes outside an array.

    GUARD=after pytest -p guard_pages     and     GUARD=before pytest -p guard_pages

Kernels use raw pointers, which Numba's own bounds checks do not see. It needs a C compiler.
"""

import ctypes
import os
import subprocess
import sysconfig
import tempfile
import threading
from pathlib import Path

import numpy as np

from strandwise import arrays

with tempfile.TemporaryDirectory() as scratch:
    flags = [f"-DBEFORE={int(os.environ.get('GUARD') == 'before')}", "-shared", "-fPIC", "-O2"]
    flags += ["-DNPY_TARGET_VERSION=NPY_1_22_API_VERSION"]
    flags += [f"-I{np.get_include()}", f"-I{sysconfig.get_path('include')}"]
    built = Path(scratch, "guard.so")
    subprocess.run(["cc", *flags, Path(__file__).with_suffix(".c"), "-o", built], check=True)
    library = ctypes.PyDLL(str(built))


def guard_this_thread() -> None:
    library.guard(ctypes.py_object(np._core._multiarray_umath._ARRAY_API))


def guarded_run(thread: threading.Thread, run=threading.Thread.run) -> None:
    guard_this_thread()
    run(thread)


guard_this_thread()
threading.Thread.run = guarded_run
arrays.aligned_empty = lambda *shape: np.empty(shape)  # its spare room would hide a small overrun


def separate_scratch(*arguments):
    """Each part of the engine's scratch space as an array of its own."""
    from strandwise.hmm.decode.preparation.scratch import scratch_sizes
    from strandwise.hmm.kernels.compiler.structs import compiled_type
    from strandwise.hmm.kernels.window import MAX_PASSES, WINDOW_WORDS, Lanes

    parts = [
        np.empty(size).view(compiled_type(Lanes.__annotations__[name]).dtype.name)
        for name, size in scratch_sizes(*arguments).items()
    ]
    return tuple(parts), MAX_PASSES * WINDOW_WORDS


def pytest_configure() -> None:
    from strandwise.hmm.decode import lattice

    lattice.scratch_layout = separate_scratch
