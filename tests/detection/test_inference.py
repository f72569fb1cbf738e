from operator import attrgetter

import numpy as np
import pytest
import references
from samples import hand_frame

from livedet.boxes import iou, squares
from livedet.detection.crops import FLAT, SPREAD, Crops, network_inputs
from livedet.detection.inference import Runner
from livedet.detection.verifiers.cascade import look
from livedet.features.pyramid import build_pyramid, crop

BOXES = np.array([[100, 60, 230, 200], [-20, -10, 60, 50], [250, 200, 270, 260]], np.float32)
UNTURNED = np.zeros(3, np.float32)


@pytest.mark.parametrize("stage", ["first_stage", "second_stage", "keypoint_stage.network"])
def test_networks_agree_with_the_plain_form(detector, stage):
    network = attrgetter(stage)(detector.model.verifier)
    pyramid = build_pyramid(hand_frame()[0])
    angles = np.float32([0, 1, -2])
    runner = Runner(network, 2)
    outputs = runner(pyramid, BOXES, angles=angles)
    crops = network_inputs(pyramid, Crops(BOXES, angles, network.side, network.context))
    for i, inputs in enumerate(crops):
        for name, plain in references.run_network(network, inputs).items():
            np.testing.assert_array_equal(runner.head(outputs, name)[i], plain)


@pytest.mark.parametrize(("threads", "count"), [(2, 1), (3, 1), (4, 1), (9, 1), (2, 3), (3, 2)])
def test_threads_that_share_a_crop_change_nothing(detector, threads, count):
    network = detector.model.verifier.keypoint_stage.network
    pyramid = build_pyramid(hand_frame()[0])
    alone = Runner(network)(pyramid, BOXES[:count])
    runner = Runner(network, threads)
    for _ in range(20):
        np.testing.assert_array_equal(runner(pyramid, BOXES[:count]), alone)


@pytest.mark.parametrize("side", [32, 128, 224, 256])
def test_inputs_are_standardised_crops(side):
    pyramid = build_pyramid(hand_frame()[0])
    crops = crop(pyramid, squares(BOXES, 1.5), side, side)[..., :3].astype(float)
    mean = crops.mean((1, 2, 3), keepdims=True)
    deviation = crops.std((1, 2, 3), keepdims=True)
    expected = np.clip(64 + (crops - mean) * SPREAD / (deviation + FLAT), 0, 127)
    np.testing.assert_allclose(
        network_inputs(pyramid, Crops(BOXES, UNTURNED, side, 1.5))[..., :3], expected, atol=1.5
    )


def test_the_second_stage_tightens_a_loose_box(detector):
    frame, hand = hand_frame()
    loose = (hand.box + np.array([15, 10, 40, 30]))[None].astype(np.float32)
    moved = look(Runner(detector.model.verifier.second_stage), build_pyramid(frame), loose).boxes
    assert iou(loose[0], hand.box) < 0.6 < 0.75 < iou(moved[0], hand.box)


def flipped(boxes):
    x0, y0, x1, y1 = boxes.T
    return np.column_stack([320 - x1, y0, 320 - x0, y1])


def test_a_mirrored_look_is_a_look_at_the_mirrored_frame(detector):
    frame = hand_frame()[0]
    network = Runner(detector.model.verifier.second_stage)
    mirrored = look(network, build_pyramid(frame), BOXES[:1], mirror=True)
    expected = look(network, build_pyramid(frame[:, ::-1]), flipped(BOXES[:1]))
    np.testing.assert_allclose(mirrored.boxes, flipped(expected.boxes), atol=1.5)
    assert mirrored.margin == pytest.approx(expected.margin, abs=0.2)
