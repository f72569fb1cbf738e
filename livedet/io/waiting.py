"""Blocking calls that Ctrl-C can end.

FFmpeg and Python both retry a read or write that a signal has interrupted, so a stalled pipe would
hold its thread for ever. Such calls run on a daemon thread, which the caller can leave behind.
"""

import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any

_Call = tuple[Callable[[], object], Future[Any]]  # a function, and where its result goes
POLL = 0.05  # seconds between looks at whether to stop


class StalledError(Exception):
    """The call had not returned when its caller was asked to stop."""


class Interruptible:
    """Makes calls, one at a time, on a thread of its own. Close it to end that thread."""

    def __init__(self, grace: float = 0) -> None:
        """A call gets `grace` more seconds once it is asked to stop."""
        self._grace = grace
        self._calls: queue.SimpleQueue[_Call | None] = queue.SimpleQueue()  # None ends the thread
        threading.Thread(target=self._serve, daemon=True).start()

    def _serve(self) -> None:
        for function, future in iter(self._calls.get, None):
            try:
                future.set_result(function())
            except BaseException as error:
                future.set_exception(error)

    def call[Result](self, function: Callable[[], Result], stop: threading.Event) -> Result:
        future: Future[Result] = Future()
        self._calls.put((function, future))
        deadline = time.monotonic() + self._grace
        while not wait([future], POLL).done:
            if not stop.is_set():
                deadline = time.monotonic() + self._grace
            elif time.monotonic() >= deadline:
                raise StalledError
        return future.result()

    def close(self, last: Callable[[], object] = lambda: None) -> None:
        """`last` runs once any call that was left behind has returned."""
        self._calls.put((last, Future()))
        self._calls.put(None)
