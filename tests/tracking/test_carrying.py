from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import SIZE, compose, hand, room, shifted, sign_scene

import livedet
from livedet.boxes import iou, sizes
from livedet.features.pyramid import build_pyramid
from livedet.synthetic.hand import Look, render_hand
from livedet.synthetic.skeleton import SHAPES
from livedet.tracking.flow import align, cut_template
from livedet.tracking.settings import TrackerSettings

WHOLE = np.full((64, 64), 255, np.uint8)
NEVER = TrackerSettings(carry_for=0)


def aligned(before, after, box, guess=0j):
    box = box.astype(np.float32)
    template = cut_template(build_pyramid(before), box)
    return align(build_pyramid(after), template, box, WHOLE, guess)


@given(st.integers(-5, 5), st.integers(-5, 5), st.sampled_from([0, 30]))
def test_a_shift_near_the_guess_is_found(across, down, guess):
    frame = compose(room(SIZE), hand())
    moved = np.roll(frame, (down, across + guess), (0, 1))
    found = aligned(frame, moved, hand().box, complex(guess))
    assert (found.across, found.down) == pytest.approx((across + guess, down), abs=0.4)
    assert found.residual < TrackerSettings.carry_residual / 2


@pytest.mark.parametrize("box", [(10, 10, 90, 90), (-50, -50, 5, 5), (900, 900, 901, 901)])
def test_a_featureless_template_stays_where_it_is(box):
    frame = np.full((100, 100, 3), 90, np.uint8)
    assert aligned(frame, frame, np.array(box)) == (0, 0, 0)


class Counting(livedet.Detector):
    looks = 0

    def observe(self, pyramid, search):
        self.looks += len(search.expected)
        return super().observe(pyramid, search)


def followed(frames, model="hands", settings=None):
    """Each frame's detections, and how often the detector looked at a known object."""
    detector = Counting(model)
    return list(map(livedet.Tracker(detector, settings=settings), frames)), detector.looks


def test_a_hand_that_only_shifts_needs_few_looks_and_loses_nothing():
    hands = [shifted(hand(), x - 20, x / 3) for x in np.arange(30) * 1.5]
    frames = [compose(np.full_like(room(SIZE), 150), one) for one in hands]
    truth = np.array([one.joints[:, :2] for one in hands])

    def error(results):
        keypoints = np.array([found.keypoints[0, :, :2] for found in results])
        return np.linalg.norm(keypoints - truth, axis=2).mean() / sizes(hand().box)

    carried, few = followed(frames)
    looked_at, many = followed(frames, settings=NEVER)
    assert few < many / 3
    assert error(carried) < error(looked_at) + 0.005


@pytest.mark.parametrize("finger", ["index", "middle", "ring", "little"])
@pytest.mark.parametrize("tone", [0.1, 0.8])
def test_one_finger_that_bends_on_a_still_hand_is_seen_at_once(finger, tone):
    pose = SHAPES["open"]
    bent = replace(pose, **{finger: (getattr(pose, finger)[0], 30, 50, 30)})
    before, after = (
        render_hand(one, Look(tone=tone), SIZE, (160, 130), 120) for one in (pose, bent)
    )
    frames = [compose(room(SIZE), before)] * 7
    assert followed([*frames, compose(room(SIZE), after)])[1] == followed(frames)[1] + 1


def test_an_object_without_keypoints_is_carried_too(sign_model):
    picture = sign_scene(500)[0]
    frames = [np.roll(picture, step // 4, 1) for step in range(20)]
    carried, few = followed(frames, sign_model)
    looked_at, many = followed(frames, sign_model, NEVER)
    assert few < many / 2
    assert carried[-1].track_id.tolist() == looked_at[-1].track_id.tolist()
    assert iou(carried[-1].xyxy, looked_at[-1].xyxy).min() > 0.85


def test_a_much_smaller_hand_is_found_by_the_next_full_scan(detector):
    size = (640, 480)
    large = hand(centre=(180, 260), length=260, size=size)
    small = hand("victory", centre=(500, 200), length=55, size=size)
    frames = [compose(room(size), large)] * 5 + [compose(room(size), large, small)] * 60
    assert len(list(map(livedet.Tracker(detector), frames))[-1]) == 2


class Blipping(livedet.Detector):
    """It answers in only two frames."""

    calls = 0

    def observe(self, pyramid, search):
        self.calls += 1
        return super().observe(pyramid, search._replace(least_evidence=99 * (self.calls > 2)))


def test_a_blip_is_not_carried_into_a_track():
    tracker = livedet.Tracker(Blipping())
    assert sum(len(tracker(compose(room(SIZE), hand()))) for _ in range(12)) <= 3


def test_carrying_ends_though_time_stands_still():
    detector = Counting()
    tracker = livedet.Tracker(detector)
    for time in [*np.arange(8) / 30, *[8 / 30] * 150]:
        tracker(compose(room(SIZE), hand()), time)
    assert detector.looks >= 8


def test_a_small_hand_beside_a_large_one_keeps_its_id_through_a_gap(detector):
    size = (800, 480)
    large = hand(centre=(220, 260), length=380, size=size)
    small = hand("victory", centre=(650, 200), length=110, size=size)
    both = [compose(room(size), large, small)] * 10
    results = list(map(livedet.Tracker(detector), both + [compose(room(size), large)] * 6 + both))
    assert sorted(results[-7].track_id) == sorted(results[9].track_id) == [1, 2]
