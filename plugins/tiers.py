"""From one hand's frames to annotations that are worth keeping."""

import heapq
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from livedet.plugins.hand_paths import HandPath

ROUNDING = 1e-6  # seconds by which a span of exactly some length can seem another
MOVING = 1.3  # hand lengths a second, over which a hold ends,
STILL = 0.9  # and under which it starts


class Span(NamedTuple):
    begin: float  # seconds
    end: float
    value: str


class Moment(NamedTuple):
    """A hand in one frame."""

    path: HandPath
    row: int


class HandTiers(NamedTuple):
    presence: list[Span]
    shape: list[Span]
    movement: list[Span]


def _runs(values: Sequence[str], edges: Sequence[float]) -> list[Span]:
    """Value i lasts from `edges[i]` to `edges[i + 1]`."""
    runs = []
    start = 0
    for value, group in itertools.groupby(values):
        stop = start + len(list(group))
        runs.append(Span(edges[start], edges[stop], value))
        start = stop
    return runs


def without_blips(runs: list[Span], shortest: float) -> list[Span]:
    """Adjoining runs. The briefest joins its longer neighbour, until none is under `shortest`."""
    starting = {run.begin: run for run in runs if run.end > run.begin}
    ending = {run.end: run for run in starting.values()}
    queue = [(run.end - run.begin, run) for run in starting.values()]
    heapq.heapify(queue)
    while len(starting) > 1 and queue[0][0] < shortest - ROUNDING:
        _, blip = heapq.heappop(queue)
        if starting.get(blip.begin) != blip:
            continue
        neighbours = [run for run in (ending.get(blip.begin), starting.get(blip.end)) if run]
        value = max(neighbours, key=lambda run: run.end - run.begin).value
        parts = [blip, *(run for run in neighbours if run.value == value)]
        for part in parts:
            del starting[part.begin], ending[part.end]
        whole = Span(min(part.begin for part in parts), max(part.end for part in parts), value)
        starting[whole.begin] = ending[whole.end] = whole
        heapq.heappush(queue, (whole.end - whole.begin, whole))
    return sorted(starting.values())


def _movements(moments: list[Moment]) -> list[str]:
    values = []
    moving = False
    for path, row in moments:
        moving = path.motion[row] > (STILL if moving else MOVING)
        values.append("movement" if moving else "hold")
    return values


@dataclass(frozen=True)
class Tidiness:
    """In seconds."""

    max_gap: float  # a hand that is unseen for no longer is taken to have stayed
    min_length: float  # of any annotation

    def tiers(self, moments: dict[int, Moment], edges: Sequence[float]) -> HandTiers:
        """`moments` are by frame, and frame i lasts from `edges[i]` to `edges[i + 1]`."""
        tiers = HandTiers([], [], [])
        for frames in self._stretches(sorted(moments), edges):
            own = [edges[frame] for frame in (*frames, frames[-1] + 1)]
            whole_video = len(frames) == len(edges) - 1
            if own[-1] - own[0] < self.min_length - ROUNDING and not whole_video:
                continue
            seen = [moments[frame] for frame in frames]
            longest = max((path for path, _ in seen), key=lambda path: len(path.frames))
            tiers.presence.append(Span(own[0], own[-1], f"track {longest.track}"))
            shapes = without_blips(
                _runs([path.labels[row] for path, row in seen], own), self.min_length
            )
            tiers.shape.extend(span for span in shapes if span.value)
            tiers.movement.extend(without_blips(_runs(_movements(seen), own), self.min_length))
        return tiers

    def _stretches(self, frames: list[int], edges: Sequence[float]) -> list[list[int]]:
        stretches: list[list[int]] = []
        for frame in frames:
            if stretches and edges[frame] - edges[stretches[-1][-1] + 1] <= self.max_gap + ROUNDING:
                stretches[-1].append(frame)
            else:
                stretches.append([frame])
        return stretches
