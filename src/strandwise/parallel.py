"""Independent jobs on a pool of threads, with results in a fixed order."""

import contextlib
import contextvars
import functools
import operator
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from typing import Any, NamedTuple, TypeVar

import numpy  # noqa: F401 (its BLAS must be loaded to be limited)
from threadpoolctl import ThreadpoolController

from strandwise.errors import InputError

Job = TypeVar("Job")
Result = TypeVar("Result")

MAX_THREADS = 4096


class _Pool(ThreadPoolExecutor):
    """Jobs share the caller's messages and progress."""

    def submit(self, work: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Future[Result]:
        return super().submit(contextvars.copy_context().run, work, *args, **kwargs)


def thread_count(threads: int | None) -> int:
    """`threads`, or by default the cores that this process may use."""
    if threads is None:
        if hasattr(os, "sched_getaffinity"):
            return len(os.sched_getaffinity(0))
        return os.cpu_count() or 1
    if not 1 <= threads <= MAX_THREADS:
        raise InputError(f"`threads` must be from 1 to {MAX_THREADS}, not {threads}")
    return threads


_blas_lock, _blas_limits = threading.Lock(), list[Any]()
_blas_users: set[object] = set()


@functools.cache
def _blas(scipy_is_loaded: bool) -> ThreadpoolController:
    """SciPy brings a BLAS of its own."""
    return ThreadpoolController()


@contextlib.contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS's threads change the last digits, and so an MCMC's whole course.

    The limit is the process's, so it lasts until the last of concurrent callers is done.
    """
    with _blas_lock:
        _blas_users.add(user := object())
        _blas_limits.append(_blas("scipy.linalg" in sys.modules).limit(limits=1, user_api="blas"))
    try:
        yield
    finally:
        with _blas_lock:
            _blas_users.remove(user)
            while _blas_limits and not _blas_users:
                _blas_limits.pop().restore_original_limits()


def ordered_map(
    work: Callable[[Job], Result], jobs: Iterable[Job], threads: int | None
) -> Iterator[Result]:
    """Like `map`. Only a few results are ever waiting, so memory does not grow with the jobs."""
    count = operator.length_hint(jobs, MAX_THREADS)
    workers = 1 if threads is None and count <= 1 else min(thread_count(threads), count)
    if workers <= 1:
        yield from map(work, jobs)
        return
    executor = _Pool(workers)
    waiting: deque[Future[Result]] = deque()
    try:
        for job in jobs:
            waiting.append(executor.submit(work, job))
            if len(waiting) > 2 * workers:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        executor.shutdown(cancel_futures=True)


def for_each(
    work: Callable[[Job], object],
    jobs: Sequence[Job],
    threads: int | None,
    *,
    on_failure: Callable[[], None] = lambda: None,
) -> None:
    """Do jobs that return nothing. The caller takes its share, so brief ones wait for no thread.

    After a failure or an interrupt, `on_failure` can ask long jobs to return early.
    """
    waiting = deque(jobs)

    def take_turns() -> None:
        try:
            while True:
                try:
                    job = waiting.popleft()
                except IndexError:
                    return
                work(job)
        except BaseException:
            waiting.clear()
            on_failure()
            raise

    helpers = min(thread_count(threads), len(jobs)) - 1
    if helpers < 1:
        take_turns()
        return
    with _Pool(helpers) as executor:
        turns = [executor.submit(take_turns) for _ in range(helpers)]
        take_turns()
        try:
            for turn in turns:
                turn.result()
        except BaseException:
            on_failure()
            raise


def map_stoppable(
    work: Callable[[Job, Callable[[], None]], Result], jobs: Sequence[Job], threads: int | None
) -> list[Result]:
    """For long jobs. Each gets a function to call now and then, which ends it if another failed."""

    class StoppedError(Exception):
        """A class for each call, so that nested calls catch only their own."""

    stopped, results = threading.Event(), {}

    def check() -> None:
        if stopped.is_set():
            raise StoppedError

    def attempt(place: int) -> None:
        with contextlib.suppress(StoppedError):
            results[place] = work(jobs[place], check)

    for_each(attempt, range(len(jobs)), threads, on_failure=stopped.set)
    return [results[place] for place in range(len(jobs))]


class Workers(NamedTuple):
    """Where independent jobs run. Their functions and arguments may be pickled."""

    executor: Executor
    slots: int  # the jobs that can run at once


@contextlib.contextmanager
def workers_or_threads(workers: Workers | None, threads: int | None) -> Iterator[Workers]:
    count = thread_count(threads)
    with _Pool(count) as pool:
        yield workers or Workers(pool, count)


def completed(
    work: Callable[..., Result], jobs: Iterable[tuple[Job, Sequence[Any]]], workers: Workers
) -> Iterator[tuple[Job, Result]]:
    """Each job's key and result, as it finishes. Few jobs' arguments are held at once."""
    running: dict[Future[Result], Job] = {}

    def finished() -> Iterator[tuple[Job, Result]]:
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            yield running.pop(future), future.result()

    try:
        for key, arguments in jobs:
            running[workers.executor.submit(work, *arguments)] = key
            if len(running) > workers.slots:
                yield from finished()
        while running:
            yield from finished()
    finally:
        for future in running:
            future.cancel()
