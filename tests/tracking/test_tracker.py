import numpy as np
import pytest
from crossings import keeps_ids
from samples import SIZE, compose, crowd, hand, hand_frame, moving_hand, room

import livedet
from livedet.boxes import centres, iou, sizes
from livedet.synthetic.clutter import clutter
from livedet.tracking.track import Track


def track(detector, frames):
    tracker = livedet.Tracker(detector)
    return [tracker(frame) for frame in frames]


def test_a_moving_hand_keeps_its_id_and_its_box_does_not_lag(detector):
    frames, boxes = moving_hand()
    results = track(detector, frames)
    assert [found.track_id.tolist() for found in results] == [[1]] * len(frames)
    still = np.array([detector(frame).xyxy[0] for frame in frames])
    lag = centres(still) - centres(np.array([found.xyxy[0] for found in results]))
    assert abs(lag[:, 0].mean()) < 0.03 * sizes(boxes[0])


@pytest.mark.parametrize("shape", ["open", "fist", "victory"])
def test_a_held_pose_with_sensor_noise_is_steady(detector, shape):
    rng = np.random.default_rng(0)
    frame = hand_frame(shape)[0]
    results = track(
        detector, [np.clip(rng.normal(frame, 6), 0, 255).astype(np.uint8) for _ in range(45)]
    )
    boxes = np.array([found.xyxy[0] for found in results])
    assert np.abs(np.diff(boxes, axis=0)).max() < 0.01 * sizes(boxes[0])
    assert {(*found.label, *found.track_id) for found in results} == {(shape, 1)}


def test_crossing_hands_keep_their_ids(detector):
    assert np.mean([keeps_ids(detector, seed) for seed in range(21)]) > 0.95


@pytest.mark.parametrize("wait", [1, 2, 3, 7])
def test_a_new_hand_is_found_within_three_frames(detector, wait):
    frame, truth = hand_frame()
    found = track(detector, [room(SIZE)] * wait + [frame] * 3)[-1]
    assert iou(found.xyxy, truth.box).max(initial=0) > 0.7


def test_a_short_gap_is_bridged_and_a_long_one_is_not(detector):
    frame = hand_frame()[0]
    empty = room(SIZE)
    ids = [
        found.track_id.tolist()
        for found in track(
            detector, [frame] * 5 + [empty] + [frame] * 3 + [empty] * 30 + [frame] * 3
        )
    ]
    assert ids[:9] == [[1]] * 9
    assert ids[12:39] == [[]] * 27
    assert ids[-1] == [2]


def test_a_cut_resets_the_tracks_but_a_change_of_exposure_does_not(detector):
    frame = hand_frame()[0]
    elsewhere = compose(clutter(SIZE, np.random.default_rng(3)), hand("flat", tone=0.8))
    results = track(detector, [frame, frame, frame // 2, elsewhere])
    assert [found.track_id.tolist() for found in results] == [[1], [1], [1], [2]]


def test_results_repeat_whatever_the_threads():
    first, second = (
        track(livedet.Detector(threads=threads), moving_hand()[0]) for threads in (1, 2)
    )
    for one, other in zip(first, second, strict=True):
        np.testing.assert_array_equal(one.xyxy, other.xyxy)
        np.testing.assert_array_equal(one.soft_masks, other.soft_masks)


def test_a_score_owes_nothing_to_the_threshold(detector):
    frame = hand_frame()[0]
    for threshold in (0.05, 0.3, 0.7):
        found = track(livedet.Detector(threshold=threshold), [frame] * 8)[-1]
        assert found.score[0] == pytest.approx(detector(frame).score[0], abs=0.002)


def test_a_picture_that_is_held_for_seconds_keeps_its_track(detector):
    tracker = livedet.Tracker(detector)
    for number, frame in enumerate(moving_hand()[0]):
        assert tracker(frame, number / 25 + 4 * (number > 10)).track_id.tolist() == [1]


def test_a_crowd_is_tracked(detector):
    first, *_, last = track(detector, [crowd(6, 5)[0]] * 5)
    assert len(first) >= 27
    assert set(first.track_id) <= set(last.track_id)
    assert (np.diff(last.score) <= 0).all()


def test_odd_times_and_sizes_are_survived(detector):
    tracker = livedet.Tracker(detector)
    frame = hand_frame()[0]
    assert [len(tracker(frame, time)) for time in (1e9, 1e9, 0, -5, None)] == [1] * 5
    assert len(tracker(np.rot90(frame))) == 1
    with pytest.raises(ValueError, match="seconds"):
        tracker(frame, float("nan"))


@pytest.mark.parametrize(("step", "shown"), [(0, False), (6, True)])
def test_a_faint_object_is_shown_only_if_it_moves(step, shown):
    merits = np.zeros(1, np.float32)
    mask = np.zeros((4, 4), np.uint8)
    box = np.float32([0, 0, 50, 50])
    faint = Track(box, 0.2, 1.0, merits, mask, 0, np.zeros(4, np.float32))
    for frame in range(1, 9):
        faint.see(box + step * frame, 0.2, 1.0, merits, mask, 1, ["hand"], crowded=False)
        faint.decide()
    assert faint.shown == shown
