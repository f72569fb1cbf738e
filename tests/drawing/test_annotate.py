from dataclasses import replace

import cv2
import numpy as np
import pytest
from samples import hand_frame

import livedet
from livedet.drawing import lettering


@pytest.fixture(scope="module")
def seen(detector):
    frame = hand_frame()[0]
    return frame, detector(frame)


def test_a_mask_tints_the_object_and_little_else(seen):
    frame, found = seen
    changed = (livedet.draw(frame.copy(), found, boxes=False, labels=False) != frame).any(2)
    mask = found.masks()[0].view(np.uint8)
    kernel = np.ones((9, 9), np.uint8)
    assert changed[cv2.erode(mask, kernel) > 0].all()
    assert not changed[cv2.dilate(mask, kernel) == 0].any()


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
    drawn = [
        livedet.draw(
            frame.copy(), replace(cornered, label=np.array([label])), boxes=False, masks=False
        )
        for label in labels
    ]
    assert len(
        {cv2.inRange(picture, (0, 0, 0), (70, 70, 70)).tobytes() for picture in drawn}
    ) == len(labels)
    assert all((picture != frame).any(2).sum() > 400 for picture in drawn)


def test_a_script_with_no_font_is_spelt_in_latin_letters(monkeypatch):
    monkeypatch.setattr(lettering, "SYSTEM_FONTS", ())
    np.testing.assert_array_equal(lettering.ink("рука", 19), lettering.ink("ruka", 19))
