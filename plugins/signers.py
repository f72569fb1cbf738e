"""Whose hand each track is, and which of their two."""

import math
from collections import Counter

import numpy as np

from livedet.plugins.hand_paths import LEFT, RIGHT, HandPath
from livedet.plugins.panels import Panel

# Distances are in hand lengths.
FROM_MIDDLE = 0.7  # how far to its own side of the body a hand usually is
APART = 3.6  # two bodies that lie further apart are two signers,
CROWDED_APART = 1.2  # and so are two this far apart whose hands cannot all be one person's,
UNLIKE = 1.6  # as when two hands of one side differ so many times in length
LEAST_SECONDS = 0.3  # for which a signer must be seen, and for which hands must so clash
CLASHING = 0.15  # and the least share of the time of the signer who is seen less
STRAY = 0.1  # the share of each signer's time that may be spent among the other's hands
MATCHING = 0.15  # the share by which the widths of two signers' panels may differ

CLEAR = 0.6  # the mean handedness of a track that cannot be the other hand
SURE = 0.3  # the least that decides a side, where both are free,
DOUBT = 3.0  # after so many frames of no opinion are added
MOSTLY = 0.5  # the share of a track's frames in which a side must be taken to rule it out


def _look(path: HandPath) -> float:
    """From -1 for surely a left hand to 1 for a right. A short track is less sure."""
    return float(path.handedness.sum() / (len(path.frames) + DOUBT * (len(path.frames) > 1)))


def _clashes(paths: list[HandPath]) -> int:
    """The frames with more hands than one person has, or with two of one side."""
    everyone: Counter[int] = Counter()
    sides: Counter[tuple[int, bool]] = Counter()
    for path in paths:
        frames = path.frames.tolist()
        everyone.update(frames)
        look = _look(path)
        if abs(look) > CLEAR:
            sides.update((frame, look > 0) for frame in frames)
    crowded = {frame for frame, count in everyone.items() if count > 2}
    return len(crowded | {frame for (frame, _), count in sides.items() if count > 1})


def _clear_sides(paths: list[HandPath]) -> set[bool]:
    return {look > 0 for look in map(_look, paths) if abs(look) > CLEAR}


def _mean(paths: list[HandPath], values: list[float]) -> float:
    return float(np.average(values, weights=[len(path.frames) for path in paths]))


def _body(paths: list[HandPath], facing: int) -> float:
    """How far across the picture their body is, in pixels.

    A signer who faces the camera has the right hand on the picture's left. With `facing` -1, as
    from above or upside down, it is on the right.
    """
    offsets = (facing * FROM_MIDDLE * _look(path) * path.length for path in paths)
    pairs = zip(paths, offsets, strict=True)
    return _mean(paths, [float(np.median(path.centres[:, 0])) + offset for path, offset in pairs])


def _are_two(left: list[HandPath], right: list[HandPath], period: float) -> bool:
    length, longer = sorted(_mean(part, [one.length for one in part]) for part in (left, right))
    gaps = [(_body(right, facing) - _body(left, facing)) / length for facing in (1, -1)]
    across = [np.concatenate([path.centres[:, 0] for path in part]) for part in (left, right)]
    seen = min(len(np.unique(np.concatenate([p.frames for p in part]))) for part in (left, right))
    if seen * period < LEAST_SECONDS or max(gaps) < CROWDED_APART:
        return False
    resolved = _clashes(left + right) - _clashes(left) - _clashes(right)
    if resolved >= max(CLASHING * seen, LEAST_SECONDS / period):
        return True
    mingled = np.quantile(across[0], 1 - STRAY) > np.quantile(across[1], STRAY)
    unlike = longer > UNLIKE * length and _clear_sides(left) & _clear_sides(right)
    return not mingled and bool(unlike or min(gaps) > APART)


def _best_cut(paths: list[HandPath]) -> tuple[list[HandPath], list[HandPath]]:
    """Two-means on where each hand's body is, if its signer faces the camera."""
    ordered = sorted(paths, key=lambda path: _body([path], 1))
    weights = np.array([len(path.frames) for path in ordered], float)
    bodies = np.array([_body([path], 1) for path in ordered])
    bodies -= np.average(bodies, weights=weights)
    before = weights.cumsum()[:-1]
    between = (weights * bodies).cumsum()[:-1] ** 2 / (before * (weights.sum() - before))
    cut = int(between.argmax()) + 1
    return ordered[:cut], ordered[cut:]


def _group_by_place(paths: list[HandPath], period: float) -> list[list[HandPath]]:
    if len(paths) > 1:
        left, right = _best_cut(paths)
        if _are_two(left, right, period):
            return _group_by_place(left, period) + _group_by_place(right, period)
    return [sorted(paths, key=lambda path: path.track)]


def _uncrossed(panels: list[Panel], paths: list[HandPath]) -> list[Panel]:
    """An edge that a hand crosses is part of the room, and the panels beside it are one."""
    spans = [np.quantile(path.centres[:, 0], (STRAY, 1 - STRAY)) for path in paths]
    kept = panels[:1]
    for panel in panels[1:]:
        if any(low < panel.left < high for low, high in spans):
            kept[-1] = Panel(kept[-1].left, panel.right, lively=True)
        else:
            kept.append(panel)
    return kept


def _nearest(panels: list[Panel], path: HandPath) -> Panel:
    across = float(np.median(path.centres[:, 0]))
    return min(panels, key=lambda panel: max(panel.left - across, across - panel.right))


def group_into_signers(
    paths: list[HandPath], panels: list[Panel], period: float
) -> list[list[HandPath]]:
    """From the picture's left. `period` is the seconds between frames.

    A lively panel that is as wide as a signer's is a signer too, even if no hand shows in it.
    """
    panels = _uncrossed(panels, paths)
    if len(panels) < 2 or not paths:
        return _group_by_place(paths, period)
    held: dict[Panel, list[HandPath]] = {panel: [] for panel in panels}
    for path in paths:
        held[_nearest(panels, path)].append(path)
    widths = [panel.width for panel in panels if held[panel]]
    groups = []
    for panel, own in held.items():
        matches = any(math.isclose(panel.width, width, rel_tol=MATCHING) for width in widths)
        if own or (panel.lively and matches):
            groups += _group_by_place(own, period)
    return groups


def decide_sides(paths: list[HandPath], mirrored: bool) -> None:
    """Of one signer's tracks, by their look, which holds in any view. The surest go first.

    One that mostly shares its time with a decided hand is the other, unless it clearly is not.
    """
    looks = {path: -_look(path) if mirrored else _look(path) for path in paths}
    taken: dict[str, set[int]] = {LEFT: set(), RIGHT: set()}
    for path in sorted(paths, key=lambda path: -abs(looks[path]) * math.sqrt(len(path.frames))):
        frames = set(path.frames.tolist())
        look = looks[path]
        likelier, other = (RIGHT, LEFT) if look > 0 else (LEFT, RIGHT)
        free = [side for side in taken if len(taken[side] & frames) < MOSTLY * len(frames)]
        if likelier in free and (abs(look) > SURE or len(free) == 1):
            path.side = likelier
        elif free == [other] and abs(look) < CLEAR:
            path.side = other
        else:
            continue
        taken[path.side] |= frames
