"""Letting decoding, detection and encoding run at the same time."""

import collections
import contextlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

Item = TypeVar("Item")
DEPTH = 2  # frames held between two stages


@contextlib.contextmanager
def ahead(items: Iterable[Item], release: Callable[[], None]) -> Iterator[Iterator[Item]]:
    """The same items, made on another thread. `release` asks a source that is waiting to end."""
    iterator, pool = iter(items), ThreadPoolExecutor(1)

    def take() -> Iterator[Item]:
        waiting = collections.deque(pool.submit(next, iterator, None) for _ in range(DEPTH))
        while (item := waiting.popleft().result()) is not None:
            waiting.append(pool.submit(next, iterator, None))
            yield item

    try:
        yield take()
    except BaseException:
        release()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


@contextlib.contextmanager
def behind(work: Callable[..., None]) -> Iterator[Callable[..., None]]:
    """A function that hands its arguments to `work` on another thread, and raises its errors."""
    waiting: collections.deque[Future[None]] = collections.deque()
    with ThreadPoolExecutor(1) as pool:

        def hand_over(*arguments: Any) -> None:
            waiting.append(pool.submit(work, *arguments))
            if len(waiting) > DEPTH:
                waiting.popleft().result()

        yield hand_over
        for future in waiting:
            future.result()
