"""How many threads the kernels use, and sharing work among them."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

lazy import numba

_LIMIT: ContextVar[int | None] = ContextVar("limit", default=None)
_STRETCH, _SHARE = 2**15, 2**18


def thread_count() -> int:
    """`numba.get_num_threads()`, without its side effect: starting OpenMP, which then kills forked children."""
    try:
        numba.threading_layer()
    except ValueError:  # not started, so nobody has called set_num_threads
        settings: Any = numba.config
        count = settings.NUMBA_NUM_THREADS
    else:
        count = numba.get_num_threads()
    return min(count, _LIMIT.get() or count)


@contextmanager
def at_most(threads: int) -> Iterator[None]:
    """Limit the kernels called inside this block."""
    token = _LIMIT.set(threads)
    try:
        yield
    finally:
        _LIMIT.reset(token)


def in_threads[Item, Outcome](
    work: Callable[[Item], Outcome], tasks: Sequence[Item], threads: int | None = None
) -> list[Outcome]:
    """`work(task)` for each task, by default on as many threads as there are. The caller is one of them."""
    threads = min(threads or thread_count(), len(tasks)) if len(tasks) > 1 else 1
    if threads < 2:
        return [work(task) for task in tasks]
    pool = ThreadPoolExecutor(threads - 1)
    try:
        queued = {k: pool.submit(work, tasks[k]) for k in range(1, len(tasks))}
        own = {k: work(task) for k, task in enumerate(tasks) if k not in queued or queued[k].cancel()}
        return [own[k] if k in own else queued[k].result() for k in range(len(tasks))]
    finally:
        pool.shutdown(cancel_futures=True)


def _cut(length: int, count: int) -> list[slice]:
    count = max(count, 1)
    return [slice(length * k // count, length * (k + 1) // count) for k in range(count)]


def shares_of(length: int) -> list[slice]:
    """0..length in one part for each thread, or in fewer if a part of a few nanoseconds an item would not pay."""
    return _cut(length, min(thread_count(), length // _SHARE) if length > _SHARE else 1)


def in_stretches(work: Callable[[slice], object], length: int) -> None:
    """Call `work` on stretches that cover 0..length, each short enough for the cache and long enough for a thread."""
    in_threads(work, _cut(length, length // _STRETCH))
