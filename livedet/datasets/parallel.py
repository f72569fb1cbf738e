"""Working through many pictures: on every core, in order, with a progress bar."""

import collections
import multiprocessing
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from typing import Any

from tqdm import tqdm

from livedet.simd.threadpool import cores

QUEUED_PER_CORE = 4  # enough that one slow item leaves no core idle

# A closure cannot be pickled, so a forked worker inherits its work and keeps it here.
_inherited: Callable[[Any], Any]


def _inherit(work: Callable[[Any], Any]) -> None:
    global _inherited
    _inherited = work


def _work_on(item: Any) -> Any:
    return _inherited(item)


def in_parallel[Item, Result](
    work: Callable[[Item], Result],
    items: Sequence[Item],
    stage: str,
    progress: bool = True,
    fork: bool = False,
) -> Iterator[Result]:
    """Results in order. Only a few are held at once, however many items there are.

    Threads do the work, unless `fork` asks for processes. Those are faster on small pictures, but
    safe only in a program that knows what all its threads are doing.
    """
    if not len(items):
        return
    yield work(items[0])  # kernels compile here, once

    pool: Executor
    if fork:
        context = multiprocessing.get_context("fork")
        pool = ProcessPoolExecutor(cores(), context, initializer=_inherit, initargs=(work,))
    else:
        pool = ThreadPoolExecutor(cores())
    task = _work_on if fork else work
    hide_bar = None if progress else True  # with None, tqdm shows it only on a terminal
    bar = tqdm(desc=stage, total=len(items), initial=1, leave=False, disable=hide_bar)

    queued: collections.deque[Future[Result]] = collections.deque()
    with pool, bar:
        for item in items[1:]:
            queued.append(pool.submit(task, item))
            if len(queued) > QUEUED_PER_CORE * cores():
                yield queued.popleft().result()
                bar.update()
        while queued:
            yield queued.popleft().result()
            bar.update()
