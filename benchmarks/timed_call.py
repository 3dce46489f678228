"""Runs a command, and writes to a file the seconds of the library call within it.

python benchmarks/timed_call.py FILE COMMAND...
"""

import sys
import time
from pathlib import Path

from strandwise.__main__ import main
from strandwise.cli import running

_perform = running.perform


def perform(call, *arguments, **saving):
    def timed(**options):
        start = time.perf_counter()
        result = call(**options)
        target.write_text(str(time.perf_counter() - start))
        return result

    return _perform(timed, *arguments, **saving)


if __name__ == "__main__":
    target, running.perform = Path(sys.argv.pop(1)), perform
    main()
