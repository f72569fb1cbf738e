"""Ending in good order on Ctrl-C, SIGTERM or a closed terminal."""

import contextlib
import math
import signal
import time
from collections.abc import Callable, Iterator
from types import FrameType

ECHO_SECONDS = 1.0  # a signal that follows another within this is the same request again
HANG_UP = getattr(signal, "SIGHUP", None)  # the terminal was closed; Windows has none


def ending_signals() -> list[signal.Signals]:
    """SIGTERM, and a closed terminal unless `nohup` has asked for that to be ignored."""
    if HANG_UP is None or signal.getsignal(HANG_UP) == signal.SIG_IGN:
        return [signal.SIGTERM]
    return [signal.SIGTERM, HANG_UP]


@contextlib.contextmanager
def catching_signals(stop: Callable[[], None]) -> Iterator[list[int]]:
    """Turn Ctrl-C and the ending signals into a call of `stop`, and list them.

    A later one kills. An echo does not: `timeout`, and a closing terminal, send theirs twice.
    """
    caught: list[int] = []
    first_at = math.inf

    def catch(number: int, _: FrameType | None) -> None:
        nonlocal first_at
        first_at = min(first_at, time.monotonic())
        if time.monotonic() > first_at + ECHO_SECONDS and number != HANG_UP:
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)
        caught.append(number)
        stop()

    numbers = [signal.SIGINT, *ending_signals()]
    previous = {number: signal.signal(number, catch) for number in numbers}
    try:
        yield caught
    finally:
        for number, handler in previous.items():
            if number not in caught:  # a caught one's echo may yet come
                signal.signal(number, handler)
