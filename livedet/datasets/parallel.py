"""Working through many pictures: on every core, in order, with a progress bar."""

import collections
import multiprocessing
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from typing import Any, TypeVar

from tqdm import tqdm

from livedet.simd.threadpool import cores

Item = TypeVar("Item")
Result = TypeVar("Result")


_inherited: Callable[[Any], Any]  # the work of a forked worker


def _inherit(work: Callable[[Any], Any]) -> None:
    global _inherited
    _inherited = work


def _work_on(item: Any) -> Any:
    return _inherited(item)


def in_parallel(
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
    pool: Executor = ThreadPoolExecutor(cores())
    if fork:
        pool = ProcessPoolExecutor(cores(), multiprocessing.get_context("fork"), _inherit, (work,))
    waiting: collections.deque[Future[Result]] = collections.deque()
    bar = tqdm(
        desc=stage, total=len(items), initial=1, leave=False, disable=None if progress else True
    )
    with pool, bar:
        for number, item in enumerate(items[1:], 2):
            waiting.append(pool.submit(_work_on if fork else work, item))
            while len(waiting) > (4 * cores() if number < len(items) else 0):
                yield waiting.popleft().result()
                bar.update()
