import numpy as np
import pytest
import references
from samples import hand_frame

from livedet.boxes import iou
from livedet.detection.inference import FLAT, SPREAD, Runner, network_inputs
from livedet.detection.verifiers.cascade import squares
from livedet.features.pyramid import build_pyramid, crop

BOXES = np.array([[100, 60, 230, 200], [-20, -10, 60, 50], [250, 200, 270, 260]], np.float32)


@pytest.mark.parametrize("name", ["sifter", "judge"])
def test_networks_agree_with_the_plain_form(detector, name):
    net = getattr(detector.model.verifier, name)
    pyramid = build_pyramid(hand_frame()[0])
    runner = Runner(net, 2)
    heads = runner.heads(runner(pyramid, BOXES)[1])
    for i, inputs in enumerate(network_inputs(pyramid, BOXES, net.side, net.context)):
        for fast, plain in zip(heads, references.run_net(net, inputs), strict=True):
            np.testing.assert_array_equal(fast[i], plain)


@pytest.mark.parametrize("side", [32, 128, 224, 256])
def test_inputs_are_standardised_crops(side):
    pyramid = build_pyramid(hand_frame()[0])
    crops = crop(pyramid, squares(BOXES, 1.5), side, side)[..., :3].astype(float)
    mean = crops.mean((1, 2, 3), keepdims=True)
    deviation = crops.std((1, 2, 3), keepdims=True)
    expected = np.clip(64 + (crops - mean) * SPREAD / (deviation + FLAT), 0, 127)
    np.testing.assert_allclose(
        network_inputs(pyramid, BOXES, side, 1.5)[..., :3], expected, atol=1.5
    )


def test_the_judge_tightens_a_loose_box(detector):
    frame, hand = hand_frame()
    loose = (hand.box + np.array([15, 10, 40, 30]))[None].astype(np.float32)
    moved = Runner(detector.model.verifier.judge)(build_pyramid(frame), loose)[0]
    assert iou(loose[0], hand.box) < 0.6 < 0.75 < iou(moved[0], hand.box)


def test_a_mirrored_look_is_a_look_at_the_mirrored_frame(detector):
    def flipped(boxes):
        return np.array([320, 0, 320, 0], np.float32) + boxes[:, [2, 1, 0, 3]] * np.float32(
            [-1, 1, -1, 1]
        )

    frame = hand_frame()[0]
    judge = Runner(detector.model.verifier.judge)
    moved, outputs = judge(build_pyramid(frame), BOXES[:1], mirror=True)
    other, expected = judge(build_pyramid(frame[:, ::-1]), flipped(BOXES[:1]).copy())
    np.testing.assert_allclose(moved, flipped(other), atol=1.5)
    assert outputs[0, 0] == pytest.approx(expected[0, 0], abs=0.2)
