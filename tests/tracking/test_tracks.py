"""Association and smoothing on simulated observations, with no model and no pictures."""

import numpy as np
import pytest

from livedet.boxes import centred, centres, iou
from livedet.detection.observations import Observation
from livedet.tracking.change import THUMBNAIL
from livedet.tracking.schedule import Schedule, seeking
from livedet.tracking.settings import USUAL_PERIOD, TrackerSettings
from livedet.tracking.tracks import Tracks

FRAME = (640, 480)
SIZE = 80
LABELS = np.array(["open", "open", "fist"])
SEEDS = range(200)
SETTINGS = TrackerSettings()
STILL_PICTURE = np.zeros((THUMBNAIL, THUMBNAIL, 4), np.uint8)


def box_at(x, y):
    return centred(np.array([x, y]), np.full(2, SIZE))


def observed(box, rng=None, evidence=4.0, mode=0):
    """With `rng`, it has a detector's noise in its sides, its evidence and its mode scores."""
    scores = 4 * np.eye(len(LABELS), dtype=np.float32)[mode]
    if rng:
        box = (box + rng.normal(0, 0.01 * SIZE, 4)).astype(np.float32)
        evidence += rng.normal(0, 0.5)
        scores += rng.normal(0, 1, len(scores))
    corners = np.float32([[box[0], box[1], 0], [box[2], box[3], 0]])
    return Observation(box, evidence + 1, evidence, scores, np.zeros((4, 4), np.uint8), corners)


def follow(frames, settings=SETTINGS, elapsed=USUAL_PERIOD):
    """For each frame's observations, the shown tracks as {id: (box, label)}."""
    tracks = Tracks(LABELS, settings)
    shown = []
    for seen in frames:
        tracks.update(seen, elapsed, alone=elapsed >= settings.sparse)
        reported = tracks.report(FRAME, 100)
        shown.append({track.id: (track.box, LABELS[track.mode]) for track in reported})
    return shown


def path(rng, frames=30):
    """Boxes at a steady speed of up to a fifth of their size a frame."""
    velocity = rng.uniform(-0.14, 0.14, 2) * SIZE
    return [box_at(*(np.divide(FRAME, 2) + velocity * (n - frames / 2))) for n in range(frames)]


def rate(trial):
    return np.mean([trial(np.random.default_rng(seed)) for seed in SEEDS])


def test_an_object_that_is_sometimes_missed_keeps_its_id():
    def trial(rng):
        frames = [[observed(box, rng)] if rng.random() > 0.15 else [] for box in path(rng)]
        return {number for shown in follow(frames) for number in shown} == {1}

    assert rate(trial) >= 0.99


def test_a_moving_box_does_not_lag():
    def trial(rng):
        boxes = path(rng)
        last, _ = follow([[observed(box, rng)] for box in boxes])[-1][1]
        return np.linalg.norm(centres(last) - centres(boxes[-1])) < 0.04 * SIZE

    assert rate(trial) >= 0.97


def test_a_still_box_is_steadier_than_its_observations():
    def trial(rng):
        frames = [[observed(box_at(300, 200), rng)] for _ in range(40)]
        raw = [seen[0].box for seen in frames]
        smooth = [shown[1][0] for shown in follow(frames)]
        return np.diff(smooth, axis=0).std() < 0.4 * np.diff(raw, axis=0).std()

    assert rate(trial) >= 0.97


def test_objects_that_cross_keep_their_ids_though_one_is_hidden():
    def trial(rng):
        speed = rng.uniform(0.08, 0.2) * SIZE
        height = rng.uniform(-0.3, 0.3) * SIZE
        frames = []
        for x in np.arange(-150, 150, speed):
            front = box_at(320 + x, 240)
            back = box_at(320 - x, 240 + height)
            visible = [front, back] if iou(front, back) < 0.45 else [front]
            frames.append([observed(box, rng) for box in visible])
        first, *_, last = follow(frames)
        return first.keys() == last.keys() and all(
            (first[number][0][0] < 280) != (last[number][0][0] < 280) for number in first
        )

    assert rate(trial) >= 0.95


def test_a_label_does_not_flicker_and_follows_a_change():
    def trial(rng):
        modes = [0] * 20 + [2] * 20
        frames = [[observed(box_at(300, 200), rng, mode=mode)] for mode in modes]
        labels = [shown[1][1] for shown in follow(frames)]
        return set(labels[3:20]) == {"open"} and set(labels[33:]) == {"fist"}

    assert rate(trial) >= 0.97


def test_faint_scattered_detections_are_seldom_shown():
    def trial(rng):
        places = rng.uniform((40, 40), (600, 440), (30, 2))
        return not any(follow([[observed(box_at(*place), rng, -0.5)] for place in places]))

    assert rate(trial) >= 0.95


@pytest.mark.parametrize("step", [0, 10])
def test_a_faint_object_is_shown_from_its_second_frame_whether_it_moves_or_not(step):
    frames = [[observed(box_at(100 + step * n, 100), evidence=0.2)] for n in range(9)]
    assert [len(shown) for shown in follow(frames)] == [0] + [1] * 8


def test_in_sparse_frames_all_that_passes_the_threshold_is_shown_and_nothing_coasts():
    rng = np.random.default_rng(0)
    places = rng.uniform((40, 40), (600, 440), (50, 2))
    frames = [
        [observed(box_at(*place), evidence=0.1)] * (n % 3 > 0) for n, place in enumerate(places)
    ]
    for seen, shown in zip(frames, follow(frames, elapsed=0.5), strict=True):
        assert [iou(box, seen[0].box) > 0.9 for box, _ in shown.values()] == [True] * len(seen)


@pytest.mark.parametrize(("first", "kept"), [(7, True), (1.6, False)])
def test_only_an_object_that_has_been_sure_is_kept_while_it_is_faint(first, kept):
    frames = [[observed(box_at(300, 200), evidence=one)] for one in [first] * 10 + [-1.5] * 6]
    assert bool(follow(frames)[-1]) == kept


@pytest.mark.parametrize("rate", [15, 30, 60, 120])
def test_an_id_is_kept_for_the_same_time_at_any_frame_rate(rate):
    def last_id(seconds):
        seen = [[observed(box_at(300, 200))]] * 4
        (number,) = follow(seen + [[]] * round(seconds * rate) + seen, elapsed=1 / rate)[-1]
        return number

    assert (last_id(0.4), last_id(0.6)) == (1, 2)


def test_the_settings_say_how_long_a_track_coasts_and_keeps_its_id():
    def ids(gap, **settings):
        seen = [[observed(box_at(300, 200), evidence=9)]]
        frames = seen * 5 + [[]] * gap + seen * 6
        shown = follow(frames, TrackerSettings(miss_cost=0, **settings))
        return [list(one) for one in shown[5 : 5 + gap]], list(shown[-1])

    assert ids(4) == ([[1], [], [], []], [1])
    assert ids(4, max_coast=0.12) == ([[1], [1], [1], []], [1])
    assert ids(4, max_age=0.1)[1] == [2]


def test_a_part_of_a_shown_object_starts_no_track():
    whole = observed(box_at(300, 200))
    part = observed(np.float32([270, 170, 320, 220]))
    assert list(follow([[whole], [whole, part], [whole, part]])[-1]) == [1]


def test_full_scans_come_at_their_interval_and_after_a_long_gap():
    schedule = Schedule(SETTINGS, FRAME, usual=30)
    tracks = Tracks(LABELS, SETTINGS)
    gaps = [USUAL_PERIOD] * 70 + [0.2] + [USUAL_PERIOD] * 5
    full = [schedule.search(STILL_PICTURE, tracks, gap).everywhere for gap in gaps]
    assert np.flatnonzero(full).tolist() == [0, 60, 70]


def test_between_them_it_looks_at_what_changed_and_near_what_is_unsettled():
    schedule = Schedule(SETTINGS, FRAME, usual=30)
    tracks = Tracks(LABELS, SETTINGS)
    faint = observed(box_at(500, 100), evidence=0.5)
    tracks.update([observed(box_at(100, 100)), faint], USUAL_PERIOD)
    changed = STILL_PICTURE.copy()
    changed[24:36, 12:24] = 30
    pictures = [STILL_PICTURE, *[changed] * 6]
    _, *searches = (schedule.search(one, tracks, USUAL_PERIOD) for one in pictures)
    assert [len(search.areas) for search in searches] == [0] * 5 + [1]
    assert iou(searches[-1].areas[0], np.array([160, 240, 320, 360])) > 0.7
    search = seeking(searches[-1], tracks.sought(), USUAL_PERIOD)
    assert len(search.expected) == 2
    np.testing.assert_array_equal(search.near, [faint.box])


def test_a_moving_keypoint_does_not_trail_while_a_still_one_is_steadied():
    rng = np.random.default_rng(0)
    tracks = Tracks(LABELS, SETTINGS)
    errors = []
    for number in range(200):
        seen = observed(box_at(300, 200))
        truth = seen.keypoints + np.float32([[0, 0, 0], [15 * (number % 2), 0, 0]])
        noise = rng.normal(0, 0.8, truth.shape).astype(np.float32)
        tracks.update([seen._replace(keypoints=truth + noise)], USUAL_PERIOD)
        errors += [track.keypoints - truth for track in tracks.report(FRAME, 1)]
    still, moving = np.std(errors, 0)[:, 0]
    assert still < 0.5
    assert moving < 1


def test_something_that_turns_up_suddenly_is_scanned_at_once():
    schedule = Schedule(SETTINGS, FRAME, usual=30)
    tracks = Tracks(LABELS, SETTINGS)
    changed = STILL_PICTURE.copy()
    changed[24:30, 12:18] = 90
    schedule.search(STILL_PICTURE, tracks, USUAL_PERIOD)
    assert len(schedule.search(changed, tracks, USUAL_PERIOD).areas) == 1


def test_the_search_for_small_objects_covers_what_moves_within_its_ration():
    schedule = Schedule(SETTINGS, FRAME, usual=30)
    tracks = Tracks(LABELS, SETTINGS)
    scanned = np.zeros(FRAME[::-1])
    for number in range(90):
        picture = STILL_PICTURE.copy()
        picture[:, :32] = 20 * (number % 2)
        for box in schedule.search(picture, tracks, USUAL_PERIOD).small_areas:
            x0, y0, x1, y1 = box.clip(0).astype(int)
            scanned[y0:y1, x0:x1] += 1
    assert scanned[:, :420].min() >= 10
    assert not scanned[:, 450:].any()
    assert scanned.mean() < 1.2 + 3 * SETTINGS.idle_ration
