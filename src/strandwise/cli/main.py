"""The entry point, and how each kind of failure ends."""

import gc
import os
import signal
import sys
import threading
from typing import NoReturn

import click

from strandwise import __version__
from strandwise.errors import InputError

from .ancestry import ancestry
from .chromatin import chromatin
from .coal import coal
from .conserve import conserve
from .cpg import cpg
from .evolve import evolve
from .genes import genes
from .gwas import gwas
from .hmm import hmm
from .structure import structure
from .topology import topology

USER_ERROR, SYSTEM_ERROR, INTERRUPTED, PIPE_CLOSED = 2, 1, 130, 141


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="strandwise")
def strandwise() -> None:
    """Read genomes with hidden Markov models.

    \b
    Example:
      strandwise cpg call examples/human_chr20.fa.gz -o islands.bed --report islands.html
    """


for command in (
    ancestry,
    chromatin,
    coal,
    conserve,
    cpg,
    evolve,
    genes,
    gwas,
    hmm,
    structure,
    topology,
):
    strandwise.add_command(command)


def _failed(message: str, status: int) -> int:
    click.echo(f"strandwise: {message}", err=True)
    return status


def run(arguments: list[str]) -> int:
    """Run a command and return its exit status."""
    try:
        with strandwise.make_context("strandwise", list(arguments), obj=arguments) as context:
            strandwise.invoke(context)
    except click.exceptions.Exit as finished:
        return finished.exit_code
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return USER_ERROR
    except click.UsageError as error:
        hint = f"\nSee `{error.ctx.command_path} --help`." if error.ctx else ""
        return _failed(error.format_message() + hint, USER_ERROR)
    except InputError as error:
        return _failed(str(error), USER_ERROR)
    except KeyboardInterrupt:
        return _failed("interrupted; no file was left half written", INTERRUPTED)
    except BrokenPipeError:
        # Python flushes standard output once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except MemoryError:
        return _failed("out of memory; no result was written", SYSTEM_ERROR)
    except OSError as error:
        return _failed(f"cannot write the result: {error.strerror or error}", SYSTEM_ERROR)
    return 0


def _interrupt_again(lost: "sys.UnraisableHookArgs") -> None:
    """Ctrl-C is otherwise lost if it falls in one of the compiler's callbacks."""
    if lost.exc_type is KeyboardInterrupt:
        threading.Timer(0.01, signal.raise_signal, [signal.SIGINT]).start()
    else:
        sys.__unraisablehook__(lost)


def main() -> NoReturn:
    sys.unraisablehook = _interrupt_again
    # BLAS's own threads would spin at start-up, ignore --threads and change the last digits.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A scheduler's request to stop cleans up as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Imports make many lasting objects, and collecting among them is a fifth of a small run.
    gc.set_threshold(200_000)
    status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)
