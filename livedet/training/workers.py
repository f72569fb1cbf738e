"""Running a stage over many scenes: on every core, in order, with a progress bar."""

import collections
import multiprocessing
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from tqdm import tqdm

from livedet.datasets.scenes import Scene, SceneSource
from livedet.machine.crew import cores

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


@dataclass
class SceneStream:
    """An endless run of scenes that depends on the seed alone, whatever the threads do."""

    source: SceneSource
    seed: int = 0
    progress: bool = True
    fork: bool = False
    used: int = 0

    def visit(
        self, work: Callable[[Scene, np.random.Generator], Result], count: int, stage: str
    ) -> Iterator[Result]:
        """Apply `work` to the next `count` scenes."""

        def one(number: int) -> Result:
            rng = np.random.default_rng([self.seed, number])
            return work(self.source(number, rng), rng)

        self.used += count
        return in_parallel(
            one, range(self.used - count, self.used), stage, self.progress, self.fork
        )
