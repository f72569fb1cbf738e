"""Letting decoding, detection and encoding run at the same time."""

import collections
import contextlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

DEPTH = 2  # frames held between two stages


@contextlib.contextmanager
def prefetch[Item](items: Iterable[Item], release: Callable[[], None]) -> Iterator[Iterator[Item]]:
    """The same items, made on another thread. `release` asks a source that is waiting to end."""
    iterator = iter(items)
    pool = ThreadPoolExecutor(1)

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


class BackgroundWriter[Item]:
    """Calls `write` on another thread. An error there is raised by a later `write`, or `close`."""

    def __init__(self, write: Callable[[Item], None], on_error: Callable[[], None]) -> None:
        """`on_error` is called at once, on that thread."""
        self._write = write
        self._on_error = on_error
        self._pool = ThreadPoolExecutor(1)
        self._waiting: collections.deque[Future[None]] = collections.deque()

    def write(self, item: Item) -> None:
        self._waiting.append(self._pool.submit(self._attempt, item))
        if len(self._waiting) > DEPTH:
            self._waiting.popleft().result()

    def _attempt(self, item: Item) -> None:
        try:
            self._write(item)
        except BaseException:
            self._on_error()
            raise

    def close(self) -> None:
        """Wait for all that was handed over."""
        self._pool.shutdown()
        for future in self._waiting:
            future.result()
