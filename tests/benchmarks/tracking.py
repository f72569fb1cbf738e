"""Tracking: on labelled clips, on insets, at low frame rates, on held poses, and in meetings."""

import functools
import json

import cv2
import numpy as np
import psutil
from hand_sets import clip_marks, labelled_clips
from meetings import KINDS, keeps_ids
from samples import DATA

import livedet
from benchmarks.common import choose, heading, packed, peer, row
from livedet.io.video.source import Frames
from livedet.synthetic.clip import demo_clip

INSET = 200  # pixels high, in a 1280x720 picture


@functools.cache
def detector():
    return livedet.Detector()


def singly(frames, times):
    return list(map(detector(), frames))


def live(frames, times):
    return list(map(livedet.Tracker(detector()), frames, times, strict=False))


def untimed(frames, times):
    return list(map(livedet.Tracker(detector()), frames))


def in_a_file(frames, times):
    source = Frames("clip", frames, len(times))
    source.rate = 1 / times[1] if len(times) > 1 else 30
    return [found for _, found in livedet.track(source, detector())]


def clips():
    heading("clips", "way", "precision", "recall", "false a frame")
    for name in ("dev", "dev-hard", "no-hands"):
        for way in (singly, live, in_a_file):
            figures = clip_marks(labelled_clips(name), way).figures(0)
            row(
                name,
                way.__name__,
                *(figures.get(key, "") for key in ("precision", "recall", "false_per_frame")),
            )


def _as_inset(clip, corner):
    """In a corner of a pan over a photo of a room."""
    rooms = sorted((DATA / "hands/no-hands/rooms").iterdir())
    room = cv2.resize(cv2.imread(str(rooms[corner])), (2000, 1100))
    scale = INSET / len(clip.frames[0])
    width = round(scale * clip.frames[0].shape[1])
    x = 10 if corner % 2 else 1270 - width
    y = 10 if corner % 4 > 1 else 710 - INSET
    frames = []
    for number, frame in enumerate(clip.frames):
        frames.append(room[2 * number :, 4 * number :][:720, :1280].copy())
        shrunk = cv2.resize(frame, (width, INSET), interpolation=cv2.INTER_AREA)
        frames[-1][y : y + INSET, x : x + width] = shrunk
    notes = {
        number: [
            one | {"bbox": np.multiply(one["bbox"], scale) + np.array([x, y, 0, 0])} for one in own
        ]
        for number, own in clip.notes.items()
    }
    return clip._replace(frames=frames, notes=notes)


def insets():
    heading("dev clips as insets", "precision", "recall")
    for way in (live, in_a_file):
        shrunk = (_as_inset(clip, number) for number, clip in enumerate(labelled_clips("dev")))
        figures = clip_marks(shrunk, way).figures(0)
        row(way.__name__, figures["precision"], figures["recall"])


def _sampled(clip, step, first):
    notes = {(n - first) // step: own for n, own in clip.notes.items() if n % step == first}
    return clip._replace(frames=clip.frames[first::step], rate=clip.rate / step, notes=notes)


def low_rates():
    ways = (singly, live, in_a_file, untimed)
    heading("recall, one frame in", *(way.__name__ for way in ways))
    dev = list(labelled_clips("dev"))
    for step in (6, 15, 30):
        sampled = [_sampled(clip, step, first) for clip in dev for first in range(0, step, 3)]
        row(step, *(clip_marks(sampled, way).figures(0)["recall"] for way in ways))


def held_poses():
    """The mean step of a keypoint between frames, in sizes of the hand."""
    rng = np.random.default_rng(0)
    folder = DATA / "hands/dev-webcam"
    images = json.loads((folder / "annotations.json").read_text())["images"][::10]
    steps = []
    for image in images:
        still = cv2.imread(str(folder / image["file_name"]))
        noise = (4 * rng.standard_normal(still.shape, np.float32) for _ in range(30))
        frames = [(still + part).clip(0, 255).astype(np.uint8) for part in noise]
        ours = [found.keypoints[..., :2] for found in untimed(frames, ())]
        theirs = [
            np.reshape([points for _, points, _ in hands], (-1, 21, 3))[..., :2]
            * still.shape[1::-1]
            for hands in peer("mediapipe_video", list(map(packed, frames)), 0)
        ]
        if all(len(hands) == 1 for hands in ours[5:] + theirs[5:]):
            both = np.array([ours[5:], theirs[5:]])[:, :, 0]
            moved = np.linalg.norm(np.diff(both, axis=1), axis=3).mean((1, 2))
            steps.append(moved / np.ptp(both[1, 0], axis=0).max())
    heading("held poses", "livedet's step", "MediaPipe's", "livedet is steadier in")
    ours, theirs = np.transpose(steps)
    row(len(steps), ours.mean(), theirs.mean(), (ours < theirs).sum())


def meetings():
    heading("meetings", "that switch or lose an id", "of")
    for kind in KINDS:
        row(kind, sum(not keeps_ids(detector(), kind, seed) for seed in range(100, 200)), 100)


def memory():
    """Thirty minutes, with hands that come and go."""
    frames = list(demo_clip(160, (480, 360)))
    frames[130:] = [frames[0][:1, :1].repeat(360, 0).repeat(480, 1)] * 30
    source = Frames("loop", (frames[number % 160] for number in range(54_000)), 54_000)
    heading("minutes", "MB")
    for shot, _ in livedet.track(source, detector()):
        if shot.number % 10_800 == 1800 or shot.number == 53_999:
            row(round(shot.time / 60), psutil.Process().memory_info().rss >> 20)


if __name__ == "__main__":
    choose(clips, insets, low_rates, held_poses, meetings, memory)
