"""Threads that share the tasks of one kernel call.

Every thread runs the same kernel and claims tasks from a counter:

    task = first_task(job)
    while task >= 0:
        ...
        task = next_task(job)

The caller works too, and waits only for tasks that were claimed, so a busy, late or missing worker
costs nothing. This survives forks and concurrent callers, which Numba's own threading does not.
An error on a worker ends the wait, and is raised in the caller.
"""

import os
import queue
import threading
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types

from livedet.arrays import Integers
from livedet.simd.jit import Compiled, inner
from livedet.simd.processor import FEATURES
from livedet.simd.vectors import call, operation

# Waking a thread takes as long as a short stage, so a worker that has run out of tasks watches
# for the next stage this many times (a few tenths of a millisecond) before it sleeps.
SPINS = 7000 if "sse2" in FEATURES else 140_000
CLAIMED, DONE, FAILED = range(3)


class Tasks(NamedTuple):
    """Some that need no other, and then steps, each of which starts when all before it is done."""

    free: int
    steps: int = 0
    shares: int = 1  # tasks in a step


class Job(NamedTuple):
    """One kernel call, as each of its threads sees it."""

    progress: Integers  # tasks CLAIMED and DONE, and whether a worker has FAILED
    latest: Integers  # (1,) the number of the last job that was started in this process
    number: int
    tasks: Tasks
    on_worker: bool  # False on the calling thread


def cores() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Call(NamedTuple):
    """What a worker is handed."""

    function: Compiled
    job: Job
    arguments: tuple[object, ...]
    errors: list[BaseException]

    def run(self) -> None:
        try:
            self.function(self.job, *self.arguments)
        except BaseException as error:
            self.errors.append(error)
            self.job.progress[FAILED] = 1


class _Pool:
    def __init__(self) -> None:
        self.calls: queue.SimpleQueue[_Call] = queue.SimpleQueue()
        self.latest = np.zeros(1, np.int64)
        self.workers = 0
        self.jobs = 0

    def grow(self, workers: int) -> None:
        while self.workers < workers:
            self.workers += 1
            threading.Thread(target=self._work, name="livedet", daemon=True).start()

    def _work(self) -> None:
        while True:
            self.calls.get().run()


_pool = _Pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.__init__)  # type: ignore[misc]


def run_tasks(function: Compiled, tasks: Tasks, threads: int, *arguments: object) -> None:
    """Call `function(job, *arguments)` on up to `threads` threads, until its tasks are done."""
    progress = np.zeros(3, np.int64)
    workers = min(threads, max(tasks.free, tasks.shares * bool(tasks.steps))) - 1
    errors: list[BaseException] = []
    # The first call compiles, and a worker that was compiling could not be forked safely.
    if workers > 0 and function.overloads:  # type: ignore[attr-defined]
        _pool.grow(workers)
        _pool.jobs += 1
        job = Job(progress, _pool.latest, _pool.jobs, tasks, on_worker=True)
        handed = _Call(function, job, arguments, errors)
        for _ in range(workers - _pool.calls.qsize()):
            _pool.calls.put(handed)
    function(Job(progress, _pool.latest, _pool.jobs, tasks, on_worker=False), *arguments)
    if errors:
        raise errors[0]


@operation
def _increment(array: types.Array, index: types.Integer) -> Any:
    """Add one, atomically, and give the value before."""

    def emit(_: object, builder: ir.IRBuilder, data: ir.Value, at: ir.Value) -> ir.Value:
        return builder.atomic_rmw("add", builder.gep(data, [at]), ir.IntType(64)(1), "acq_rel")

    return types.int64, emit


@operation
def _advance(array: types.Array, index: types.Integer, before: types.Integer) -> Any:
    """Add one, atomically, if the value is still `before`. Gives whether it was."""

    def emit(
        _: object, builder: ir.IRBuilder, data: ir.Value, at: ir.Value, old: ir.Value
    ) -> ir.Value:
        new = builder.add(old, old.type(1))
        exchange = builder.cmpxchg(builder.gep(data, [at]), old, new, "acq_rel", "acquire")
        return builder.extract_value(exchange, 1)

    return types.boolean, emit


@operation
def _poll(array: types.Array, index: types.Integer) -> Any:
    """Read a value that another thread writes."""

    def emit(_: object, builder: ir.IRBuilder, data: ir.Value, at: ir.Value) -> ir.Value:
        if "sse2" in FEATURES:
            call(builder, "llvm.x86.sse2.pause", ir.VoidType())
        return builder.load_atomic(builder.gep(data, [at]), "acquire", 8)

    return types.int64, emit


@inner
def choose_share(job: Job, taken: Integers) -> int:
    """The number of this task's share of its step. `taken` is the step's, and starts as two zeros.

    The caller takes from the front and workers from the back, so that step after step, each finds
    its data in its own cache.
    """
    if job.on_worker:
        return job.tasks.shares - 1 - _increment(taken, 1)
    return _increment(taken, 0)


@inner
def _claim(job: Job) -> int:
    """Only a task that can start, for a thread that held one while it waited might be put aside."""
    free, steps, shares = job.tasks
    count = free + steps * shares
    spins = 0
    while not job.on_worker or spins < SPINS:
        task = _poll(job.progress, CLAIMED)
        done = _poll(job.progress, DONE)
        ready = task < free or (task < count and done >= task - (task - free) % shares)
        if ready and _advance(job.progress, CLAIMED, task):
            return task
        if job.on_worker:
            spins += 1
            if task == count and _poll(job.latest, 0) > job.number:
                break
        elif done == count or _poll(job.progress, FAILED):
            break
    return -1


@inner
def first_task(job: Job) -> int:
    """The number of a task for this thread, or -1."""
    if not job.on_worker:
        job.latest[0] = job.number
    return _claim(job)


@inner
def next_task(job: Job) -> int:
    """Mark this thread's task done, and give its next, or -1."""
    _increment(job.progress, DONE)
    return _claim(job)
