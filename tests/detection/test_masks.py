import cv2
import numpy as np
import pytest
from scipy.ndimage import correlate, map_coordinates

from livedet.boxes import sizes
from livedet.detection import masks
from livedet.detection.masks import LEVELS, SIDE
from livedet.detection.verifiers.interface import Verified
from livedet.features.pyramid import build_pyramid, crop
from livedet.model.skeleton import NO_SKELETON

# Inside the frame, over its corner, and large enough to be sampled from a later octave.
BOXES = np.array([[40, 30, 110, 120], [-15, -8, 33, 25], [5, 2, 195, 150]], np.float32)
SQUARES = np.array([[15, 15, 135, 135], [-10, -10, 30, 30], [-20, -44, 220, 196]], np.float32)


def stretched(mask, box, extent):
    """The part in `box` of a mask that spans `extent`, as SIDE x SIDE samples."""
    corners = (box.reshape(2, 2) - extent[:2]) / (extent[2:] - extent[:2])
    samples = corners[0] + np.outer((np.arange(SIDE) + 0.5) / SIDE, corners[1] - corners[0])
    x, y = (samples * mask.shape[::-1] - 0.5).T
    grid = np.meshgrid(y, x, indexing="ij")
    return map_coordinates(mask.astype(float), grid, order=1, mode="nearest")


def sigmoid(logits):
    below_half = np.maximum(1 - np.abs(logits) / 4, 0) ** 2 / 2
    return np.where(logits < 0, below_half, 1 - below_half)


def plain_refine(pixels, logits, colour_logit):
    """A soft mask, not yet rounded, from a box's BGR pixels and its logits before colour."""
    brightest = max(int(pixels.max()), masks.DIMMEST) + 1
    levels = (pixels * np.float32(LEVELS / brightest)).astype(int)
    bins = np.ravel_multi_index(levels.reshape(-1, 3).T, (LEVELS,) * 3)
    probabilities = sigmoid(logits).ravel()
    inside = np.bincount(bins, probabilities) + masks.PRIOR_COUNT
    outside = np.bincount(bins, 1 - probabilities) + masks.PRIOR_COUNT
    evidence = colour_logit * (inside - outside) / (inside + outside)
    logits = logits + evidence[bins].reshape(SIDE, SIDE)
    return 255 * sigmoid(correlate(logits, np.outer([1, 2, 1], [1, 2, 1]) / 16, mode="nearest"))


def plain_figure(keypoints, skeleton, box):
    """The logits that an object's limbs add."""
    start, end = keypoints[skeleton.axis]
    unit = max(np.linalg.norm(end - start), masks.LEAST_AXIS * sizes(box))
    down, across = (np.indices((SIDE, SIDE))[..., None] + 0.5) / SIDE
    pixels = box[0] + across * (box[2] - box[0]) + 1j * (box[1] + down * (box[3] - box[1]))
    starts, ends = (keypoints[:, 0] + 1j * keypoints[:, 1])[skeleton.limbs.T]
    along = np.clip(((pixels - starts) / (ends - starts)).real, 0, 1)
    depth = skeleton.radii - np.abs(pixels - starts - along * (ends - starts)) / unit
    return masks.FIGURE_LOGIT * np.clip(depth.max(2), -masks.FIGURE_REACH, masks.FIGURE_CORE)


@pytest.mark.parametrize("brightness", [20, 256])
@pytest.mark.parametrize("given", ["modes", "masks", "keypoints"])
def test_refined_masks_agree_with_the_plain_form(detector, given, brightness):
    rng = np.random.default_rng(0)
    frame = cv2.resize(rng.integers(0, brightness, (8, 10, 3), np.uint8), (200, 160))
    pyramid = build_pyramid(frame)
    mode_masks = rng.integers(0, 256, (len(BOXES), 12, 12), np.uint8)
    drawn = rng.normal(0, 2, (len(BOXES), 16, 16)).astype(np.float32)
    keypoints = rng.normal(0, 5, (len(BOXES), 21, 3)).astype(np.float32)
    keypoints[..., :2] = rng.uniform(BOXES[:, None, :2], BOXES[:, None, 2:], (len(BOXES), 21, 2))
    verified = Verified(BOXES, np.zeros(len(BOXES), np.float32))
    skeleton = NO_SKELETON
    colour_logit = masks.COLOUR_LOGIT
    if given != "modes":
        verified = verified._replace(masks=drawn, mask_boxes=SQUARES)
    if given == "keypoints":
        verified = verified._replace(keypoints=keypoints)
        skeleton = detector.skeleton
        colour_logit = masks.FIGURE_COLOUR_LOGIT

    refined = masks.refine_masks(pyramid, verified, mode_masks, skeleton)

    pixels = crop(pyramid, BOXES, SIDE, SIDE)[..., :3]
    for i, box in enumerate(BOXES):
        logits = masks.MODE_LOGIT * (stretched(mode_masks[i], box, box) / 127.5 - 1)
        if given != "modes":
            logits = masks.BESIDE_VERIFIER * logits + stretched(drawn[i], box, SQUARES[i])
        if given == "keypoints":
            logits = masks.BESIDE_FIGURE * logits + plain_figure(keypoints[i], skeleton, box)
        # Half a level is rounding. The kernel also stops just short of a mask's last sample.
        expected = plain_refine(pixels[i], logits, colour_logit)
        np.testing.assert_allclose(refined[i], expected, rtol=0, atol=1)
