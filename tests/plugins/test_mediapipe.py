"""The stand-in for `mp.solutions.hands`, against what MediaPipe 0.10.21 is known to do."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
from samples import SIZE, compose, hand, hand_frame, room

from livedet.plugins import mediapipe as mp
from livedet.plugins.mediapipe.formats import NormalizedLandmark, NormalizedLandmarkList
from livedet.plugins.mediapipe.solutions import drawing_styles, drawing_utils, hands


def rgb(frame):
    picture = frame[..., ::-1].copy()
    picture.flags.writeable = False  # as MediaPipe's own examples do
    return picture


def points(landmarks):
    return np.array([(one.x, one.y, one.z) for one in landmarks.landmark])


@pytest.mark.parametrize("still", [True, False])
@pytest.mark.parametrize(("left", "label", "index"), [(False, "Left", 0), (True, "Right", 1)])
def test_a_hand_has_normalised_landmarks_and_a_mirrored_side(still, left, label, index):
    frame, rendering = hand_frame(left=left)
    with mp.solutions.hands.Hands(still, 2, 1, 0.5, 0.5) as finder:
        results = finder.process(rgb(frame))
    (landmarks,) = results.multi_hand_landmarks
    assert np.abs(points(landmarks)[:, :2] * SIZE - rendering.joints[:, :2]).mean() < 4
    assert landmarks.landmark[hands.HandLandmark.WRIST].z == 0
    (side,) = results.multi_handedness[0].classification
    assert (side.label, side.index) == (label, index)
    assert 0.5 < side.score <= 1
    world = points(results.multi_hand_world_landmarks[0])
    assert 0.15 < np.linalg.norm(world[hands.HandLandmark.MIDDLE_FINGER_TIP] - world[0]) < 0.21
    assert np.abs(world[hands.HandLandmark.MIDDLE_FINGER_MCP]).max() < 0.02


def test_no_hand_gives_none_and_other_pictures_are_refused():
    finder = hands.Hands()
    assert tuple(finder.process(rgb(room(SIZE)))) == (None, None, None)
    with pytest.raises(ValueError, match="three channel"):
        finder.process(np.zeros((64, 64, 4), np.uint8))


def test_a_followed_hand_keeps_its_place_when_another_comes():
    first = hand("fist", (80, 130), 80)
    second = hand("open", (230, 130), 120, left=True)
    frames = [compose(room(SIZE), first)] * 4 + [compose(room(SIZE), first, second)] * 6
    for most in (1, 2):
        finder = hands.Hands(max_num_hands=most)
        *_, last = (finder.process(rgb(frame)) for frame in frames)
        assert [one.landmark[0].x < 0.5 for one in last.multi_hand_landmarks] == [True, False][
            :most
        ]


def test_results_print_as_protocol_buffers_do():
    landmarks = NormalizedLandmarkList(landmark=[NormalizedLandmark(x=0.5, y=0.25, z=-1)])
    assert str(landmarks) == "landmark {\n  x: 0.5\n  y: 0.25\n  z: -1\n}\n"
    assert not landmarks.landmark[0].HasField("visibility")


def test_names_and_connections_are_the_models(detector):
    found = detector(hand_frame()[0])
    assert tuple(one.name.lower() for one in hands.HandLandmark) == found.keypoint_names
    assert frozenset(found.bones) == hands.HAND_CONNECTIONS


def test_landmarks_are_drawn_in_their_styles(monkeypatch):
    frame, _ = hand_frame(length=170)
    results = hands.Hands().process(rgb(frame))
    (landmarks,) = results.multi_hand_landmarks
    landmarks.landmark[4].x = 1.5
    styles = drawing_styles.get_default_hand_landmarks_style()
    lines = drawing_styles.get_default_hand_connections_style()
    drawing_utils.draw_landmarks(frame, landmarks, hands.HAND_CONNECTIONS, styles, lines)
    pixels = (points(landmarks)[:, :2] * SIZE).astype(int)
    assert [tuple(frame[y, x]) for x, y in pixels[[0, 8, 20]]] == [
        (48, 48, 255),
        (128, 64, 128),
        (192, 101, 21),
    ]
    x, y = (pixels[0] + pixels[17]) // 2
    assert tuple(frame[y, x]) == (128, 128, 128)
    with pytest.raises(ValueError, match="not there"):
        drawing_utils.draw_landmarks(frame, landmarks, [(0, 21)])
    plt.switch_backend("agg")
    monkeypatch.setattr(plt, "show", lambda: None)
    drawing_utils.plot_landmarks(results.multi_hand_world_landmarks[0], hands.HAND_CONNECTIONS)
    assert len(plt.gca().lines) == 21
    plt.close()
