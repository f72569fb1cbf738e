import cv2
import numpy as np
import pytest
from samples import hand_frame

import livedet
from livedet.boxes import sizes

FRAME, HAND = hand_frame()


def error(keypoints, joints=HAND.joints, box=HAND.box):
    return np.linalg.norm((keypoints - joints)[:, :2], axis=1).mean() / sizes(box)


@pytest.mark.parametrize("left", [False, True])
@pytest.mark.parametrize("shape", ["open", "fist", "point", "victory"])
def test_keypoints_lie_on_a_rendered_hands_joints(detector, shape, left):
    frame, hand = hand_frame(shape, left=left)
    found = detector(frame)
    assert (found.keypoints.shape, found.keypoints.dtype) == ((1, 21, 3), np.float32)
    assert error(found.keypoints[0], hand.joints, hand.box) < 0.08
    assert found.pose[0, found.pose_names.index("handedness")] == (-1 if left else 1)


def test_the_names_are_in_mediapipes_order(detector):
    names = detector(FRAME).keypoint_names
    chosen = [names[number] for number in (0, 4, 5, 8, 20)]
    assert chosen == ["wrist", "thumb_tip", "index_finger_mcp", "index_finger_tip", "pinky_tip"]


@pytest.mark.parametrize("degrees", range(20, 360, 45))
def test_keypoints_and_direction_turn_with_the_picture(detector, degrees):
    frame, hand = hand_frame(size=(320, 320), centre=(160, 160))
    turn = cv2.getRotationMatrix2D((160, 160), -degrees, 1)
    found = detector(cv2.warpAffine(frame, turn, (320, 320), borderMode=cv2.BORDER_REPLICATE))
    joints = hand.joints.copy()
    joints[:, :2] = joints[:, :2] @ turn[:, :2].T + turn[:, 2]
    assert error(found.keypoints[0], joints, hand.box) < 0.06
    assert abs((found.pose[0, 0] - degrees + 180) % 360 - 180) < 20


@pytest.mark.parametrize("gains", [(1, 0.5, 0.3), (1, 0.4, 0.9), (0.3, 1, 0.4), (0.3, 0.4, 1)])
def test_a_hand_is_found_in_coloured_light(detector, gains):
    found = detector((FRAME * gains).astype(np.uint8))
    assert len(found) == 1
    assert error(found.keypoints[0]) < 0.06


def test_depth_is_on_the_scale_of_x(detector):
    frame, hand = hand_frame("fist")
    small = detector(frame).keypoints[0, :, 2]
    large = detector(cv2.resize(frame, None, fx=3, fy=3)).keypoints[0, :, 2]
    assert np.ptp(large) == pytest.approx(3 * np.ptp(small), rel=0.25)
    assert np.corrcoef(small, hand.joints[:, 2])[0, 1] > 0.6


def test_keypoints_follow_their_detections(detector):
    found = detector(np.hstack([FRAME, FRAME]))
    np.testing.assert_array_equal(found[::-1].keypoints, found.keypoints[::-1])
    np.testing.assert_array_equal([one.keypoints for one in found], found.keypoints)
    shift = found.moved(5, 7, (900, 900)).keypoints - found.keypoints
    np.testing.assert_allclose(shift.reshape(-1, 3), [[5, 7, 0]] * 42, atol=1e-3)
    np.testing.assert_allclose(found.mirrored().keypoints[..., 0], 640 - found.keypoints[..., 0])


@pytest.mark.parametrize("call", [lambda detector: detector, livedet.Tracker])
def test_the_arrays_keep_their_shape_without_objects_or_keypoints(detector, call):
    assert call(detector)(np.zeros_like(FRAME)).keypoints.shape == (0, 21, 3)
    found = call(livedet.Detector(verifier="none", threshold=0.01))(FRAME)
    assert (found.keypoints.shape, found.keypoint_names) == ((len(found), 0, 3), ())
