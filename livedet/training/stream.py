"""The scenes that training stages work through."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from livedet.datasets.parallel import in_parallel
from livedet.datasets.scenes import Scene, SceneSource


@dataclass
class SceneStream:
    """An endless run of scenes that depends on the seed alone, whatever the threads do."""

    source: SceneSource
    seed: int = 0
    progress: bool = True
    fork: bool = False
    used: int = 0

    def visit[Result](
        self, work: Callable[[Scene, np.random.Generator], Result], count: int, stage: str
    ) -> Iterator[Result]:
        """Apply `work` to the next `count` scenes."""

        def one(number: int) -> Result:
            rng = np.random.default_rng([self.seed, number])
            return work(self.source(number, rng), rng)

        numbers = range(self.used, self.used + count)
        self.used += count
        return in_parallel(one, numbers, stage, self.progress, self.fork)
