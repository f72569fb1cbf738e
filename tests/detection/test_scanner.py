from dataclasses import replace

import cv2
import numpy as np
import pytest
import references
from hypothesis import given
from hypothesis import strategies as st
from samples import DATA, SIZE, hand_frame, needs_data

import livedet
from livedet import boxes as geometry
from livedet.detection.patches import cover_frame, cover_objects
from livedet.detection.scanner import Quota, Scanner
from livedet.detection.suppression import best_first, suppress_overlaps, vote
from livedet.model.bank import BLOCK, NO_FLOOR, Window


def without_floor(bank):
    return replace(bank, gate=replace(bank.gate, floor=NO_FLOOR))


def test_an_open_gate_gives_the_exhaustive_scan(detector):
    pyramid = detector.pyramid(hand_frame()[0])
    patches = cover_frame(detector.model.bank.window, 3, SIZE, detector.model.sizes.within(*SIZE))
    patches = np.rint(4 * patches[3:]) / 4  # exact in the reference's single precision
    fast = Scanner(without_floor(detector.model.bank), 2).scan(pyramid, patches, Quota(1, 0))
    slow = references.exhaustive_scan(detector.model.bank, pyramid, patches)
    assert len(fast.margin) == len(slow.margin)
    for i in np.argsort(-slow.margin)[:200]:
        twin = np.abs(fast.boxes - slow.boxes[i]).sum(1).argmin()
        assert fast.margin[twin] == pytest.approx(slow.margin[i], abs=0.003)
    np.testing.assert_allclose(np.sort(fast.margin), np.sort(slow.margin), atol=0.003)


@needs_data
@pytest.mark.parametrize("verifier", ["auto", "none"])
def test_the_gate_keeps_the_exhaustive_scans_detections(verifier):
    fast = livedet.Detector(verifier=verifier)
    ungated = replace(fast.model, bank=without_floor(fast.model.bank))
    slow = livedet.Detector(ungated, verifier=verifier)
    slow._verifier.needs = slow._verifier.needs._replace(quota=Quota(1, 0))
    kept = []
    for path in sorted((DATA / "hands/dev-signing").glob("*/*.jpg")):
        frame = cv2.imread(str(path))
        kept += list(
            geometry.iou(slow(frame).xyxy[:, None], fast(frame).xyxy).max(1, initial=0) > 0.5
        )
    assert len(kept) > 300
    assert np.mean(kept) >= 0.98


@given(
    st.integers(0, 999),
    st.integers(0, 60),
    st.integers(1, 30),
    st.floats(0.1, 0.9),
    st.floats(0.5, 1.01),
)
def test_suppression_is_greedy(seed, count, limit, overlap, nested):
    rng = np.random.default_rng(seed)
    boxes = geometry.centred(rng.uniform(0, 90, (count, 2)), rng.uniform(5, 60, (count, 2)))
    scores = rng.random(count)
    nested += 0.01 * (nested > 0.999)
    kept = suppress_overlaps(boxes, scores, limit, overlap, nested=nested)
    assert kept.tolist() == references.suppress(boxes, scores, limit, overlap, nested)


def windows_of(patches, window):
    for left, top, cell, across, down in patches:
        y, x = np.indices((int(down) * BLOCK, int(across) * BLOCK)).reshape(2, -1)
        centres = (left, top) + cell * (np.column_stack([x, y]) + np.array(window.shape[::-1]) / 2)
        yield geometry.centred(centres, np.full(centres.shape, cell * window.span))


@given(
    st.integers(200, 2000),
    st.integers(200, 1200),
    st.floats(0, 1),
    st.floats(0, 1),
    st.floats(40, 200),
)
def test_some_window_fits_any_object_in_the_frame(width, height, across, down, size):
    window = Window(10, 10, 1)
    box = geometry.centred(
        size / 2 + np.array([across * (width - size), down * (height - size)]), np.full(2, size)
    )
    everywhere = cover_frame(window, 3, (width, height), (40, 200))
    for patches in (everywhere, cover_objects(window, everywhere, box[None])):
        assert (
            max(geometry.iou(box, windows).max() for windows in windows_of(patches, window)) > 0.68
        )


@given(st.lists(st.integers(-40, 40)), st.integers(-50, 50))
def test_best_first_is_a_stable_sort(numbers, floor):
    scores = np.array(numbers, np.float32) / 7
    order = np.argsort(-scores, kind="stable")
    assert best_first(scores, floor / 4).tolist() == order[scores[order] >= floor / 4].tolist()


@given(st.integers(0, 999))
def test_votes_are_weighted_means(seed):
    rng = np.random.default_rng(seed)
    boxes = geometry.centred(rng.uniform(0, 20, (30, 2)), rng.uniform(10, 30, (30, 2)))
    boxes = boxes.astype(np.float32)
    margin = rng.normal(size=30).astype(np.float32)
    best = suppress_overlaps(boxes, margin, 5, 0.3)
    votes = np.exp(np.minimum(margin - margin[best, None], 0) / 0.5)
    votes *= geometry.iou(boxes[best, None], boxes) > 0.3
    means, pooled = vote(boxes, margin, best, 0.3, 0.5)
    np.testing.assert_allclose(means, votes @ boxes / votes.sum(1)[:, None], atol=1e-3)
    np.testing.assert_allclose(pooled, margin[best] + 0.5 * np.log(votes.sum(1)), atol=1e-4)
