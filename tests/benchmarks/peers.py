"""MediaPipe and dlib. This runs in their own environment, and talks in pickles of plain values."""

import os
import pickle
import sys
import time
import timeit

import cv2
import numpy as np


def unpacked(picture):
    return np.frombuffer(picture[1], np.uint8).reshape(picture[0])


def mediapipe_hands(still):
    from mediapipe.python.solutions.hands import Hands

    hands = Hands(static_image_mode=still, max_num_hands=2, model_complexity=0)
    return lambda frame: hands.process(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB))


def mediapipe_times(clips):
    """Mean milliseconds a frame, on stills and on video, for each list of frames."""

    def timed(frames, still):
        find = mediapipe_hands(still)
        find(np.zeros_like(frames[0]))
        began = time.perf_counter()
        for frame in frames:
            find(frame)
        return (time.perf_counter() - began) / len(frames) * 1e3

    clips = [[unpacked(frame) for frame in frames] for frames in clips]
    return [
        [min(timed(frames, still) for _ in range(2)) for still in (True, False)] for frames in clips
    ]


def mediapipe_boxes(pictures):
    """Each picture's boxes, scores and landmarks. A box is made from them as the labels' is."""
    find = mediapipe_hands(True)
    results = []
    for frame in map(unpacked, pictures):
        found = find(frame)
        rows = []
        for hand, side in zip(
            found.multi_hand_landmarks or [], found.multi_handedness or [], strict=True
        ):
            points = np.array([(point.x, point.y) for point in hand.landmark]) * frame.shape[1::-1]
            padding = 0.08 * np.ptp(points, 0).max()
            box = np.clip([points.min(0) - padding, points.max(0) + padding], 0, frame.shape[1::-1])
            score = side.classification[0].score
            rows.append([*box.ravel().tolist(), score, *points.ravel().tolist()])
        results.append(rows)
    return results


def mediapipe_video(frames, complexity):
    """For each frame, each hand's side and its landmarks: normalised, and in the world."""
    from mediapipe.python.solutions.hands import Hands

    return landmarks_by(Hands(model_complexity=complexity), map(unpacked, frames))


def landmarks_by(hands, frames):
    """As a program would read them from either library's `Hands`."""
    results = []
    for frame in frames:
        found = hands.process(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB))
        parts = found.multi_handedness, found.multi_hand_landmarks, found.multi_hand_world_landmarks
        results.append(
            [
                (
                    side.classification[0].label,
                    *([(p.x, p.y, p.z) for p in one.landmark] for one in two),
                )
                for side, *two in zip(*(part or [] for part in parts), strict=True)
            ]
        )
    return results


def palm_network_time(threads):
    """MediaPipe's lite palm detector alone, without resizing or decoding boxes."""
    import mediapipe
    from ai_edge_litert.interpreter import Interpreter

    path = os.path.join(mediapipe.__path__[0], "modules/palm_detection/palm_detection_lite.tflite")
    network = Interpreter(path, num_threads=threads)
    network.allocate_tensors()
    return min(timeit.repeat(network.invoke, number=50, repeat=5)) / 50 * 1e3


def dlib_time(pictures):
    import dlib

    find = dlib.get_frontal_face_detector()
    began = time.perf_counter()
    for frame in map(unpacked, pictures):
        find(frame, 0)
    return (time.perf_counter() - began) / len(pictures) * 1e3


def dlib_train(pictures, boxes, tests):
    """Seconds to train at C=5, and the boxes and scores on `tests`.

    dlib refuses boxes that its one window cannot match, so each takes the median shape first.
    """
    import dlib

    sides = np.concatenate([np.diff(np.reshape(some, (-1, 2, 2)), axis=1)[:, 0] for some in boxes])
    aspect = np.median(sides[:, 0] / sides[:, 1]) ** 0.5
    rectangles = []
    for some in boxes:
        corners = np.reshape(some, (-1, 2, 2))
        halves = np.outer(
            np.sqrt(np.diff(corners, axis=1).prod((1, 2))).clip(80) / 2, (aspect, 1 / aspect)
        )
        placed = (
            np.hstack([corners.mean(1) - halves, corners.mean(1) + halves]).astype(int).tolist()
        )
        rectangles.append([dlib.rectangle(*box) for box in placed])
    options = dlib.simple_object_detector_training_options()
    options.C = 5
    options.add_left_right_image_flips = True
    options.num_threads = os.cpu_count()
    began = time.perf_counter()
    detector = dlib.train_simple_object_detector(
        [unpacked(p)[..., ::-1].copy() for p in pictures], rectangles, options
    )
    took = time.perf_counter() - began
    results = []
    for frame in map(unpacked, tests):
        found, scores, _ = dlib.simple_object_detector.run_multiple(
            [detector], frame[..., ::-1].copy(), 0, -1
        )
        results.append(
            [
                [r.left(), r.top(), r.right(), r.bottom(), s]
                for r, s in zip(found, scores, strict=True)
            ]
        )
    return took, results


if __name__ == "__main__":
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    pickle.dump(globals()[sys.argv[1]](*pickle.load(sys.stdin.buffer)), replies)
    replies.close()
