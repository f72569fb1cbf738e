"""Long training in rounds, which can be stopped and resumed."""

import logging
import math
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
from tqdm import tqdm

from livedet.io.files import atomic
from livedet.simd.threadpool import cores
from livedet.training.stream import SceneStream

log = logging.getLogger("livedet")


class Stateful(Protocol):
    """A PyTorch module or optimiser."""

    def state_dict(self) -> dict[str, Any]: ...

    def load_state_dict(self, state: Any, /) -> object: ...


class Round(NamedTuple):
    number: int
    scenes: int
    span: tuple[float, float]  # of all training, from 0 to 1
    rng: np.random.Generator
    losses: dict[str, float]  # for the round to fill in


def restore(parts: Mapping[str, Stateful], checkpoint: Path) -> int:
    """Returns the rounds that they had done."""
    saved = torch.load(checkpoint)
    for name, part in parts.items():
        part.load_state_dict(saved[name])
    return int(saved["rounds"])


class Rounds:
    """So many scenes of a stream, a round at a time. A round depends only on those before it."""

    def __init__(
        self, stream: SceneStream, scenes: int, count: int, checkpoint: Path | None = None
    ) -> None:
        self.stream = stream
        self._scenes = max(scenes // count, 1)
        self._count = count
        self._checkpoint = checkpoint
        torch.manual_seed(stream.seed)
        torch.set_num_threads(cores())

    def run(self, name: str, parts: Mapping[str, Stateful], share: float = 1) -> Iterator[Round]:
        """The `parts` are saved after each round, and restored before the first that is left.

        It stops once a `share` of the rounds is done.
        """
        done = self._restore(parts)
        self.stream.used += done * self._scenes
        hidden = None if self.stream.progress else True
        numbers = range(done, math.ceil(share * self._count))
        bar = tqdm(numbers, name, self._count, leave=False, initial=done, disable=hidden)
        for number in bar:
            began = time.monotonic()
            span = number / self._count, (number + 1) / self._count
            rng = np.random.default_rng([self.stream.seed, number, 1])
            yield (this := Round(number, self._scenes, span, rng, {}))
            self._save(parts, number + 1)
            bar.set_postfix(this.losses)
            losses = ", ".join(f"{key} {loss:.4f}" for key, loss in this.losses.items())
            seconds = time.monotonic() - began
            log.info(
                "%s, round %d of %d, %.0f s: %s", name, number + 1, self._count, seconds, losses
            )

    def _restore(self, parts: Mapping[str, Stateful]) -> int:
        if not (self._checkpoint and self._checkpoint.exists()):
            return 0
        return restore(parts, self._checkpoint)

    def _save(self, parts: Mapping[str, Stateful], rounds: int) -> None:
        if self._checkpoint:
            states = {name: part.state_dict() for name, part in parts.items()}
            with atomic(self._checkpoint) as partial:
                torch.save({**states, "rounds": rounds}, partial)


def batches(count: int, size: int, this: Round) -> Iterator[tuple[np.ndarray, float]]:
    """The rows of each shuffled batch, and how far through all training it comes."""
    size = min(size, count)
    rows = this.rng.permutation(count)[: count // size * size].reshape(-1, size)
    return zip(rows, np.linspace(*this.span, len(rows) + 2)[1:-1].tolist(), strict=True)
