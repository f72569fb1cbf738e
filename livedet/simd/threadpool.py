"""Threads that share the tasks of one kernel call.

Every thread runs the same kernel and claims tasks from a counter:

    task = first_task(turn)
    while task >= 0:
        ...
        task = next_task(turn)

The caller works too, and waits only for tasks that were claimed, so a busy, late or missing helper
costs nothing. This survives forks and concurrent callers, which Numba's own threading does not.
An error on a helper ends the wait, and is raised in the caller.
"""

import os
import queue
import threading
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numpy.typing import NDArray

from livedet.simd.jit import Compiled, inner
from livedet.simd.vectors import FEATURES, call, operation

# Waking a thread takes as long as a short stage, so a helper that has run out of tasks watches
# for the next stage this many times (a few tenths of a millisecond) before it sleeps.
LINGER = 20_000 if "sse2" in FEATURES else 400_000
CLAIMED, DONE, FAILED = range(3)
STARTED = 0


class Job(NamedTuple):
    """One thread's part in a job."""

    progress: NDArray[np.int64]  # tasks CLAIMED and DONE, and whether a helper has FAILED
    board: NDArray[np.int64]  # the number of the latest job STARTED in this process
    job: int
    tasks: int
    helping: bool


def cores() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Work(NamedTuple):
    """What a helper is handed."""

    function: Compiled
    turn: Job
    arguments: tuple[Any, ...]
    errors: list[BaseException]

    def run(self) -> None:
        try:
            self.function(self.turn, *self.arguments)
        except BaseException as error:
            self.errors.append(error)
            self.turn.progress[FAILED] = 1


class _Crew:
    def __init__(self) -> None:
        self.jobs: queue.SimpleQueue[_Work] = queue.SimpleQueue()
        self.board = np.zeros(1, np.int64)
        self.helpers = self.posted = 0

    def grow(self, helpers: int) -> None:
        while self.helpers < helpers:
            self.helpers += 1
            threading.Thread(target=self._help, name="livedet", daemon=True).start()

    def _help(self) -> None:
        while True:
            self.jobs.get().run()


_crew = _Crew()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_crew.__init__)  # type: ignore[misc]


def share(function: Compiled, tasks: int, threads: int, *arguments: Any) -> None:
    """Call `function(turn, *arguments)` on up to `threads` threads, until its tasks are done."""
    progress = np.zeros(3, np.int64)
    helpers = min(threads, tasks) - 1
    errors: list[BaseException] = []
    # The first call compiles, and a helper that was compiling could not be forked safely.
    if helpers > 0 and function.overloads:  # type: ignore[attr-defined]
        _crew.grow(helpers)
        _crew.posted += 1
        turn = Job(progress, _crew.board, _crew.posted, tasks, True)
        job = _Work(function, turn, arguments, errors)
        for _ in range(helpers - _crew.jobs.qsize()):
            _crew.jobs.put(job)
    function(Job(progress, _crew.board, _crew.posted, tasks, False), *arguments)
    if errors:
        raise errors[0]


@operation
def _count(array: Any, index: Any) -> Any:
    """Add one, atomically, and give the value before."""
    return types.int64, lambda _, builder, data, at: builder.atomic_rmw(
        "add", builder.gep(data, [at]), ir.IntType(64)(1), "acq_rel"
    )


@operation
def _watch(array: Any, index: Any) -> Any:
    """Read a value that another thread writes."""

    def emit(_: Any, builder: Any, data: Any, at: Any) -> Any:
        if "sse2" in FEATURES:
            call(builder, "llvm.x86.sse2.pause", ir.VoidType())
        return builder.load_atomic(builder.gep(data, [at]), "acquire", 8)

    return types.int64, emit


@inner
def _claim(turn: Job) -> int:
    task = _count(turn.progress, CLAIMED)
    if task < turn.tasks:
        return task
    if turn.helping:
        for _ in range(LINGER):
            if _watch(turn.board, STARTED) > turn.job:
                break
    else:
        while _watch(turn.progress, DONE) < turn.tasks and not _watch(turn.progress, FAILED):
            pass
    return -1


@inner
def first_task(turn: Job) -> int:
    """The number of a task for this thread, or -1."""
    if not turn.helping:
        turn.board[STARTED] = turn.job
    return _claim(turn)


@inner
def next_task(turn: Job) -> int:
    """Mark this thread's task done, and give its next, or -1."""
    _count(turn.progress, DONE)
    return _claim(turn)
