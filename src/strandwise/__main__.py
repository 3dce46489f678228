"""The entry point. It imports nothing heavy until Ctrl-C can be handled."""

import gc
import os
import signal
import sys
import threading

_INTERRUPTED = 130


def _interrupt_again(lost: "sys.UnraisableHookArgs") -> None:
    """Ctrl-C is otherwise lost if it falls in one of the compiler's callbacks."""
    if lost.exc_type is KeyboardInterrupt:
        threading.Timer(0.01, signal.raise_signal, [signal.SIGINT]).start()
    else:
        sys.__unraisablehook__(lost)


def main() -> None:
    interrupted = threading.Event()

    def interrupt(*_: object) -> None:
        interrupted.set()
        raise KeyboardInterrupt

    try:
        # A scheduler's request to stop cleans up as Ctrl-C does.
        for request in (signal.SIGINT, signal.SIGTERM):
            if signal.getsignal(request) is not signal.SIG_IGN:
                signal.signal(request, interrupt)
        sys.unraisablehook = _interrupt_again
        # BLAS's own threads would spin at start-up, ignore --threads and change the last digits.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        # Imports make many lasting objects, and collecting among them is a fifth of a small run.
        gc.set_threshold(200_000)
        from strandwise.cli.main import run

        status = run(sys.argv[1:])
    except BaseException as error:
        # An extension that is interrupted as it loads raises ImportError or the like.
        if not (interrupted.is_set() or isinstance(error, KeyboardInterrupt)):
            raise
        print("strandwise: interrupted; no file was left half written", file=sys.stderr)
        status = _INTERRUPTED
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    gc.freeze()
    sys.exit(status)


if __name__ == "__main__":
    main()
