"""Worker processes, each of which can die without taking the others' work with it."""

import contextlib
import functools
import multiprocessing
import os
import queue
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool

import cv2

TRIES = 2  # a job that kills this many workers is taken to be the cause


def _become_worker() -> None:
    """Leave the other cores to the other workers, and never outlive the parent."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    cv2.setNumThreads(1)

    def exit_with_parent() -> None:
        parent = multiprocessing.parent_process()
        assert parent
        parent.join()
        os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()


def _new_worker() -> Executor:
    spawn = multiprocessing.get_context("spawn")
    return ProcessPoolExecutor(max_workers=1, mp_context=spawn, initializer=_become_worker)


class _Workers(Executor):
    """A pool breaks as a whole when one of its processes dies, so each process is its own pool."""

    def __init__(self, count: int) -> None:
        self._threads = ThreadPoolExecutor(count)
        self._idle: queue.SimpleQueue[Executor] = queue.SimpleQueue()
        self._starting = threading.Lock()  # so that no process starts after `abort`
        self._aborted = False
        for _ in range(count):
            self._idle.put(_new_worker())

    def submit[**Arguments, Returned](
        self,
        function: Callable[Arguments, Returned],
        /,
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Future[Returned]:
        return self._threads.submit(self._run, functools.partial(function, *args, **kwargs))

    def _run[Returned](self, job: Callable[[], Returned]) -> Returned:
        worker = self._idle.get()
        try:
            for _ in range(TRIES):
                try:
                    with self._starting:
                        if self._aborted:
                            break
                        future = worker.submit(job)
                    return future.result()
                except BrokenProcessPool:
                    worker.shutdown()
                    worker = _new_worker()
            raise BrokenProcessPool
        finally:
            self._idle.put(worker)

    def abort(self) -> None:
        with self._starting:
            self._aborted = True
            for child in multiprocessing.active_children():
                child.kill()

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._threads.shutdown(wait, cancel_futures=cancel_futures)
        while not self._idle.empty():
            self._idle.get().shutdown(wait)


@contextlib.contextmanager
def local_workers(count: int) -> Iterator[Executor]:
    workers = _Workers(count)
    try:
        yield workers
    except BaseException:
        workers.abort()
        raise
    finally:
        workers.shutdown(cancel_futures=True)
