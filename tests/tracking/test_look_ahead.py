import itertools

import numpy as np
import pytest
from samples import SIZE, compose, hand, moving_hand, room, shifted, write_video

import livedet
from livedet.boxes import iou
from livedet.tracking.look_ahead import LookAhead
from livedet.tracking.settings import TrackerSettings

EMPTY = room(SIZE)


def look_ahead(detector, frames, rate=30, **settings):
    ahead = LookAhead(livedet.Tracker(detector, settings=TrackerSettings(**settings)))
    ready = [ahead.push(frame, number / rate) for number, frame in enumerate(frames)]
    return [*itertools.chain(*ready), *ahead.flush()]


def ids_of(results):
    return [found.track_id.tolist() for found in results]


def test_a_track_is_reported_from_its_first_frame_though_it_is_found_later(detector):
    moving, boxes = moving_hand()
    seldom = {"change_scan_every": 0.3, "sudden_shares": (1, 1), "idle_ration": 0}
    live = livedet.Tracker(detector, settings=TrackerSettings(most_at_once=0, **seldom))
    frames = [EMPTY] * 2 + moving
    assert not any(len(live(frame)) for frame in frames[:7])
    results = look_ahead(detector, frames, most_at_once=0, **seldom)
    assert ids_of(results) == [[]] * 2 + [[1]] * len(moving)
    assert iou(np.array([found.xyxy[0] for found in results[2:]]), boxes).min() > 0.7


def test_a_short_gap_is_filled_and_nothing_lingers_at_the_end(detector):
    moving, boxes = moving_hand()
    results = look_ahead(detector, moving[:8] + [EMPTY] * 6 + moving[14:] + [EMPTY] * 5)
    assert ids_of(results) == [[1]] * len(moving) + [[]] * 5
    assert iou(np.array([found.xyxy[0] for found in results[8:14]]), boxes[8:14]).min() > 0.7


def test_a_brief_track_never_appears_and_takes_no_id(detector):
    flash = compose(EMPTY, shifted(hand(length=70), 110))
    held = compose(EMPTY, shifted(hand(length=70), -110))
    results = look_ahead(detector, [EMPTY] * 3 + [flash] * 2 + [EMPTY] * 20 + [held] * 6)
    assert ids_of(results) == [[]] * 25 + [[1]] * 6


@pytest.mark.parametrize(("count", "rate"), [(1, 30), (2, 30), (30, 240)])
def test_a_very_short_video_keeps_its_hand(detector, count, rate):
    assert ids_of(look_ahead(detector, [compose(EMPTY, hand())] * count, rate)) == [[1]] * count


def test_one_sparse_frame_is_long_enough(detector):
    frames = [EMPTY, compose(EMPTY, hand()), EMPTY]
    assert ids_of(look_ahead(detector, frames, rate=2)) == [[], [1], []]


@pytest.mark.parametrize(("rate", "most"), [(25, 11), (1000, 24)])
def test_it_holds_few_frames(detector, rate, most):
    ahead = LookAhead(livedet.Tracker(detector))
    released = sum(len(ahead.push(EMPTY, number / rate)) for number in range(60))
    assert 60 - most <= released < 60
    assert released + len(ahead.flush()) == 60


def test_a_file_is_looked_ahead_in_and_a_pipe_is_not(tmp_path, detector):
    frames = [EMPTY] * 3 + [compose(EMPTY, hand())] * 2 + [EMPTY] * 5
    path = write_video(tmp_path / "flash.mp4", frames)
    with livedet.open_source(path) as source:
        assert [(shot.number, len(found)) for shot, found in livedet.track(source, detector)] == [
            (number, 0) for number in range(10)
        ]
    with livedet.open_source(path) as source:
        source.repeatable = False
        assert any(len(found) for _, found in livedet.track(source, detector))
