import functools

import cv2
import numpy as np
import pytest
from meetings import KINDS, keeps_ids
from samples import SIZE, compose, crowd, hand, hand_frame, moving_hand, room, shifted, sign_scene

import livedet
from livedet.boxes import centres, iou, sizes
from livedet.synthetic.clutter import clutter
from livedet.synthetic.skeleton import SHAPES

SEEDS = range(40)


def track(detector, frames):
    tracker = livedet.Tracker(detector)
    return [tracker(frame) for frame in frames]


def ids_of(results):
    return [found.track_id.tolist() for found in results]


@functools.cache
def setting(seed):
    """A room and a hand in it, of any shape, tone, side and size."""
    rng = np.random.default_rng(seed)
    shape = str(rng.choice(list(SHAPES)))
    length = int(rng.integers(100, 135))
    look = {"tone": round(rng.random(), 1), "left": bool(rng.integers(2))}
    return room(SIZE, seed), hand(shape, length=length, **look), shape


def rate(trial):
    """The share of seeds for which `trial(empty room, hand, its shape, rng)` holds."""
    return np.mean([trial(*setting(seed), np.random.default_rng(seed)) for seed in SEEDS], 0)


def test_a_moving_hand_keeps_its_id_and_its_box_does_not_lag(detector):
    def trial(empty, one, shape, rng):
        places = np.linspace(-60, 60, rng.integers(14, 30)) * rng.choice([-1, 1])
        frames = [compose(empty, shifted(one, x)) for x in places]
        results = track(detector, frames)
        if ids_of(results) != [[1]] * len(frames):
            return False
        still = np.array([detector(frame).xyxy[0] for frame in frames])
        lag = centres(still) - centres(np.array([found.xyxy[0] for found in results]))
        return abs(lag[:, 0].mean()) < 0.03 * sizes(one.box)

    assert rate(trial) >= 0.95


def test_a_held_pose_with_sensor_noise_is_steady(detector):
    def trial(empty, one, shape, rng):
        frame = compose(empty, one)
        noise = (6 * rng.standard_normal(frame.shape, np.float32) for _ in range(45))
        results = track(detector, [(frame + part).clip(0, 255).astype(np.uint8) for part in noise])
        boxes = np.array([found.xyxy[0] for found in results])
        return (
            ids_of(results) == [[1]] * len(results),
            np.abs(np.diff(boxes, axis=0)).max() < 0.01 * sizes(one.box),
            {str(found.label[0]) for found in results} == {shape},
        )

    one_id, steady_box, right_label = rate(trial)
    assert one_id >= 0.97
    assert right_label >= 0.95
    assert steady_box >= 0.75


@pytest.mark.parametrize("kind", KINDS)
def test_hands_that_meet_keep_their_ids(detector, kind):
    assert np.mean([keeps_ids(detector, kind, seed) for seed in range(100)]) > 0.95


def test_a_label_follows_a_change_of_shape_within_two_frames(detector):
    def trial(empty, one, shape, rng):
        other = str(rng.choice([name for name in SHAPES if name != shape]))
        frames = [compose(empty, hand(shape))] * 8 + [compose(empty, hand(other))] * 2
        return track(detector, frames)[-1].label.tolist() == [other]

    assert rate(trial) >= 0.95


@pytest.mark.parametrize("times", [True, False])
def test_frames_far_apart_give_what_single_frames_do(detector, times):
    def trial(empty, one, shape, rng):
        tracker = livedet.Tracker(detector)
        small = hand(shape, length=70)
        hands = [shifted(small, x, y) for x, y in rng.uniform(-1, 1, (6, 2)) * (110, 60)]
        found = [tracker(compose(empty, one), n if times else None) for n, one in enumerate(hands)]
        pairs = zip(found, hands, strict=True)
        return np.mean([iou(seen.xyxy, one.box).max(initial=0) > 0.5 for seen, one in pairs])

    assert rate(trial) >= 0.97


def inset(number):
    """A frame of a pan, with a hand in its corner that is a third of the usual smallest size."""
    frame = large_room()[:, 3 * number :][:, :1920].copy()
    frames, boxes = moving_hand()
    frame[-72:, -96:] = cv2.resize(frames[number], (96, 72), interpolation=cv2.INTER_AREA)
    return frame, 0.3 * boxes[number] + (1824, 1008, 1824, 1008)


@functools.cache
def large_room():
    return room((2000, 1080))


def test_a_small_hand_is_found_unless_the_user_has_set_a_least_size(detector):
    frames, boxes = zip(*map(inset, range(24)), strict=True)
    assert not len(detector(frames[12]))
    pairs = zip(track(detector, frames), boxes, strict=True)
    assert sum(iou(found.xyxy, box).max(initial=0) > 0.5 for found, box in pairs) >= 19
    assert not any(map(len, track(livedet.Detector(min_size=110), frames)))


def test_a_new_hand_is_found_within_three_frames(detector):
    def trial(empty, one, shape, rng):
        found = track(detector, [empty] * rng.integers(1, 9) + [compose(empty, one)] * 3)[-1]
        return iou(found.xyxy, one.box).max(initial=0) > 0.7

    assert rate(trial) >= 0.95


def test_a_short_gap_is_bridged_and_a_long_one_is_not(detector):
    def trial(empty, one, shape, rng):
        frame = compose(empty, one)
        ids = ids_of(
            track(detector, [frame] * 5 + [empty] + [frame] * 3 + [empty] * 30 + [frame] * 3)
        )
        return ids[:9] == [[1]] * 9 and ids[12:39] == [[]] * 27 and ids[-1] == [2]

    assert rate(trial) >= 0.95


def test_a_cut_resets_the_tracks_but_a_change_of_exposure_does_not(detector):
    def trial(empty, one, shape, rng):
        frame = compose(empty, one)
        elsewhere = compose(clutter(SIZE, rng), hand("flat", tone=0.8))
        return ids_of(track(detector, [frame, frame, frame // 2, elsewhere])) == [
            [1],
            [1],
            [1],
            [2],
        ]

    assert rate(trial) >= 0.9


def test_results_repeat_whatever_the_threads():
    first, second = (
        track(livedet.Detector(threads=threads), moving_hand()[0]) for threads in (1, 2)
    )
    for one, other in zip(first, second, strict=True):
        np.testing.assert_array_equal(one.xyxy, other.xyxy)
        np.testing.assert_array_equal(one.soft_masks, other.soft_masks)


def test_a_score_owes_nothing_to_the_threshold(detector):
    frame = hand_frame()[0]
    scores = [
        track(livedet.Detector(threshold=threshold), [frame] * 8)[-1].score[0]
        for threshold in (0.05, 0.3, 0.7)
    ]
    assert scores == pytest.approx([detector(frame).score[0]] * 3, abs=0.002)


def test_a_still_object_keeps_its_score_without_a_network(sign_model):
    detector = livedet.Detector(sign_model)
    for picture, _, _ in map(sign_scene, range(500, 510)):
        scores = [found.score[0] for found in track(detector, [picture] * 12)]
        assert scores == pytest.approx([detector(picture).score[0]] * 12, abs=0.02)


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
