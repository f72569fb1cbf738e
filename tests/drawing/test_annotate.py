from dataclasses import replace

import cv2
import numpy as np
import pytest
from samples import hand_frame

import livedet
from livedet.detection.detections import EDGE
from livedet.drawing import annotate, lettering


@pytest.fixture(scope="module")
def seen(detector):
    frame = hand_frame()[0]
    return frame, detector(frame)


def test_a_mask_tints_the_object_and_little_else(seen):
    frame, found = seen
    tinted = livedet.draw(frame.copy(), found, boxes=False, labels=False, keypoints=False)
    changed = (tinted != frame).any(2)
    mask = found.masks()[0].view(np.uint8)
    kernel = np.ones((9, 9), np.uint8)
    assert changed[cv2.erode(mask, kernel) > 0].all()
    assert not changed[cv2.dilate(mask, kernel) == 0].any()


def test_a_skeleton_is_drawn_by_default_along_its_bones(seen):
    frame, found = seen
    plain = livedet.draw(frame.copy(), found, keypoints=False)
    changed = (livedet.draw(frame.copy(), found) != plain).any(2)
    x, y = found.keypoints[0, found.bones, :2].mean(1).astype(int).T
    assert changed[y, x].all()
    assert changed.sum() < 0.6 * found.masks().sum()


def test_it_draws_in_place_on_any_layout(seen):
    frame, found = seen
    expected = livedet.draw(frame.copy(), found)
    for same in (frame[::-1].copy()[::-1], cv2.cvtColor(frame, cv2.COLOR_BGR2BGRA)):
        assert livedet.draw(same, found) is same
        np.testing.assert_array_equal(same[..., :3], expected)
    grey = frame[..., 0].copy()
    assert (livedet.draw(grey, found) != frame[..., 0]).sum() > 1000


def test_wrong_frames_are_refused(seen):
    frame, found = seen
    with pytest.raises(ValueError, match="read-only"):
        livedet.draw(np.broadcast_to(frame, frame.shape), found)
    with pytest.raises(ValueError, match="detections are of"):
        livedet.draw(frame[:100].copy(), found)


def test_each_label_looks_different_and_stays_in_the_frame(seen):
    frame, found = seen
    cornered = replace(found, xyxy=np.array([[300, 0, 320, 30]], np.float32))
    labels = ["", "fist", "<b>=1</b>", "手话", "汉字", "кулак", "يد", "a\nb", "x" * 500]
    labelled = [replace(cornered, label=np.array([label])) for label in labels]
    drawn = [livedet.draw(frame.copy(), one, boxes=False, masks=False) for one in labelled]
    texts = {cv2.inRange(picture, (0, 0, 0), (70, 70, 70)).tobytes() for picture in drawn}
    assert len(texts) == len(labels)
    assert all((picture != frame).any(2).sum() > 400 for picture in drawn)


def test_a_script_with_no_font_is_spelt_in_latin_letters(monkeypatch):
    monkeypatch.setattr(lettering, "SYSTEM_FONTS", ())
    np.testing.assert_array_equal(lettering.ink("рука", 19), lettering.ink("ruka", 19))


def plain_distance_field(soft):
    """Before it is cut down to whole numbers."""
    slope = np.hypot(*np.gradient(soft.astype(float)))
    inside_mask = (soft - EDGE) / (slope + annotate.LEAST_SLOPE)
    interior = np.pad(np.ones_like(soft[1:-1, 1:-1]), 1)
    inside_box = cv2.distanceTransform(interior, cv2.DIST_C, 3) - 1
    return interior * np.clip(128 + annotate.DEPTH * np.minimum(inside_mask, inside_box), 0, 255)


@pytest.mark.parametrize("blur", [0.1, 1, 4])
def test_the_distance_field_agrees_with_the_plain_form(blur):
    blobs = np.random.default_rng(0).integers(0, 2, (8, 8), np.uint8) * 255
    soft = cv2.GaussianBlur(blobs.repeat(8, 0).repeat(8, 1), (0, 0), blur)
    lost = plain_distance_field(soft) - annotate._distance_field(soft)
    assert -1e-3 < lost.min() <= lost.max() < 1 + 1e-3


def plain_paint(canvas, left, top, picture, paints):
    rows, columns = np.indices(canvas.shape[:2])
    rows -= top
    columns -= left
    covered = (rows >= 0) & (rows < len(picture)) & (columns >= 0) & (columns < picture.shape[1])
    paint = paints[picture[rows[covered], columns[covered]]].astype(int)
    through = paint[:, annotate.THROUGH, None]
    painted = canvas.copy()
    painted[covered] = (canvas[covered] * through + paint[:, : canvas.shape[2]]) // 256
    return painted


@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize("corner", [(5, 7), (-6, -9), (31, 22), (-20, 3), (50, 3), (3, -40)])
def test_painting_agrees_with_the_plain_form(channels, corner):
    rng = np.random.default_rng(channels)
    canvas = rng.integers(0, 256, (30, 40, channels), np.uint8)
    picture = rng.integers(0, 256, (14, 17), np.uint8)
    colour = annotate.COLOURS[0]
    for paints in (annotate._solid_paints(colour), annotate._mask_paints(colour, 24, 2)):
        expected = plain_paint(canvas, *corner, picture, paints)
        annotate._paint(canvas, *corner, picture, paints)
        np.testing.assert_array_equal(canvas, expected)
