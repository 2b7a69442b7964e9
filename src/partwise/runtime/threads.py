"""One owner for threads: our pool runs GIL-free work while BLAS keeps to one thread.

Work is cut into blocks by its size alone and results come back in order, so no result depends on the
number of threads.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, lru_cache, partial
from typing import Any, TypeVar

import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that the controller finds it)
from joblib import cpu_count, effective_n_jobs
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_BLOCK_WORK = 4_000_000  # multiply-adds: enough to repay waking a thread
_MOST_BLOCKS = 64
_ROW_MULTIPLE = 64  # whole tiles for the vector kernels

_threads: ContextVar[int | None] = ContextVar("threads", default=None)


class _Shared:
    """The process's pool and its hold on BLAS, which the last caller to leave releases."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.pool = ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="partwise")
        self.lock = threading.Lock()
        self.callers = 0
        self.limits: Any = None

    @contextmanager
    def hold_blas(self) -> Iterator[int]:
        """Keep BLAS to one thread, and yield the number that it had."""
        with self.lock:
            if self.callers == 0:
                self.limits = _blas().limit(limits=1)
            self.callers += 1
        try:
            yield self.limits.get_original_num_threads().get("blas") or _cores()
        finally:
            with self.lock:
                self.callers -= 1
                if self.callers == 0:
                    self.limits.restore_original_limits()


_shared = _Shared()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_shared.reset)  # a child inherits the pool but not its threads


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


_cores = cache(cpu_count)


@contextmanager
def using_threads(n_jobs: int | None) -> Iterator[None]:
    """Let `parallel_map` use `n_jobs` threads, counted as in scikit-learn.

    -1 means all that the caller allows: the count of an enclosing `using_threads` or else that of BLAS,
    which follows `OMP_NUM_THREADS` and `threadpool_limits`.
    """
    with _shared.hold_blas() as blas_threads:
        count = effective_n_jobs(n_jobs) if n_jobs != -1 else _threads.get() or min(blas_threads, _cores())
        token = _threads.set(count)
        try:
            yield
        finally:
            _threads.reset(token)


def parallel_map(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`[function(item) for item in items]` on the allowed threads. Nested calls run on one."""
    helpers = min(_threads.get() or 1, len(items)) - 1
    if helpers < 1:
        return [function(item) for item in items]
    results: list[Any] = [None] * len(items)

    def run(place: int) -> None:
        results[place] = function(items[place])

    # A cancelled helper stays in the pool's queue until a thread wakes. It holds only this list, by then empty.
    waiting = [partial(run, place) for place in reversed(range(len(items)))]

    def work() -> None:
        token = _threads.set(1)
        try:
            while job := _take(waiting):
                job()
        finally:
            waiting.clear()  # an error or Ctrl-C stops the other threads too
            _threads.reset(token)

    futures = [_shared.pool.submit(work) for _ in range(helpers)]
    try:
        work()
    finally:
        for future in futures:
            if not future.cancel():
                future.result()
    return results


def _take(waiting: list[Item]) -> Item | None:
    try:
        return waiting.pop()
    except IndexError:
        return None


@lru_cache(256)
def row_blocks(n_rows: int, work: float) -> tuple[slice, ...]:
    """Cut `n_rows` into even blocks that each repay a thread, given the multiply-adds of the whole `work`."""
    count = 1
    while count < _MOST_BLOCKS and work >= 2 * count * count * _BLOCK_WORK:
        count *= 2
    size = _ROW_MULTIPLE * max(1, -(-n_rows // (count * _ROW_MULTIPLE)))
    return tuple(slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size))
