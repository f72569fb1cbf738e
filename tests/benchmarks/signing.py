"""Taught shapes, signers and their sides, and agreement with MediaPipe's own `Hands`."""

import csv
import itertools
import json
import tempfile
import time
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
from hand_sets import alphabet_accuracy, labelled_clips
from samples import DATA

import livedet
from benchmarks.common import choose, heading, packed, peer, row
from benchmarks.peers import landmarks_by
from livedet.io.video.source import Frames
from livedet.pipeline.process import Outputs, process
from livedet.plugins import mediapipe as mp

HEIGHT = 480  # of clips that are put side by side


def _train_on(pictures):
    """From (label, path) pairs: the model, and the seconds that it took."""
    with tempfile.TemporaryDirectory() as folder:
        for label, path in pictures:
            Path(folder, label).mkdir(exist_ok=True)
            Path(folder, label, path.name).symlink_to(path.absolute())
        began = time.perf_counter()
        return livedet.train(folder, base="hands", progress=False), time.perf_counter() - began


def shapes():
    heading("taught from", "pictures", "seconds", "right")
    labels = sorted((DATA / "hands/dev-alphabet/train").iterdir())
    for name, rows in (
        ("dev-alphabet", slice(None)),
        ("its first five a label", slice(5)),
        ("every fifth", slice(0, None, 5)),
    ):
        pictures = [(one.name, path) for one in labels for path in sorted(one.iterdir())[rows]]
        model, seconds = _train_on(pictures)
        row(name, len(pictures), seconds, alphabet_accuracy(model))
    folder = DATA / "hands/train"
    images = json.loads((folder / "annotations.json").read_text())["images"]
    for first, second in itertools.permutations(("asl-letters-lee", "frames-asl-ml")):
        taught, tested = (
            [
                (one["sign"], folder / one["file_name"])
                for one in images
                if one["source"] == source and one.get("sign")
            ]
            for source in (first, second)
        )
        model, seconds = _train_on(taught)
        detector = livedet.Detector(model)
        right = [
            detector(cv2.imread(str(path))).label[:1].tolist() == [label] for label, path in tested
        ]
        row(f"{first}, tried on {second}", len(taught), seconds, float(np.mean(right)))


def _track_table(frames, rate, detector, mirrored=False):
    source = Frames("clip", frames, len(frames))
    source.rate = rate
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "out.tracks.csv")
        process(source, detector, Outputs(exports=[table], mirrored=mirrored))
        return list(csv.DictReader(table.read_text().splitlines()))


def _sides(rows, clip, place=lambda point: point):
    """For each labelled hand that is followed: "right", "wrong" or "unsure", and its signer."""
    for number, notes in clip.notes.items():
        near = [one for one in rows if int(one["frame"]) == number]
        for note in (note for note in notes if note.get("side") and not note["iscrowd"]):
            x, y, width, height = note["bbox"]
            middle = place(complex(x + width / 2, y + height / 2))
            apart = [abs(complex(float(one["x"]), float(one["y"])) - middle) for one in near]
            if apart and min(apart) < 0.35 * max(width, height):
                one = near[np.argmin(apart)]
                verdict = "right" if one["side"] == note["side"] else "wrong"
                yield "unsure" if one["side"] == "unsure" else verdict, one["signer"]


def _resized(clip):
    scale = HEIGHT / len(clip.frames[0])
    size = round(scale * clip.frames[0].shape[1]), HEIGHT
    frames = [cv2.resize(frame, size, interpolation=cv2.INTER_AREA) for frame in clip.frames]
    notes = {
        number: [one | {"bbox": np.multiply(one["bbox"], scale)} for one in own]
        for number, own in clip.notes.items()
    }
    return clip._replace(frames=frames, notes=notes)


def sides():
    detector = livedet.Detector()
    heading("dev clips", "right", "unsure", "wrong", "clips with one signer")
    views = {
        "as they are": (np.s_[:], False, lambda point, corner: point),
        "flipped, with --mirrored": (
            np.s_[:, ::-1],
            True,
            lambda point, corner: corner.real - point.conjugate(),
        ),
        "upside down": (np.s_[::-1, ::-1], False, lambda point, corner: corner - point),
    }
    for name, (turn, mirrored, move) in views.items():
        verdicts = Counter()
        alone = 0
        for clip in labelled_clips("dev"):
            rows = _track_table(
                [frame[turn] for frame in clip.frames], clip.rate, detector, mirrored
            )
            corner = complex(*clip.frames[0].shape[1::-1])
            judged = _sides(rows, clip, lambda point, move=move, corner=corner: move(point, corner))
            verdicts.update(verdict for verdict, _ in judged)
            alone += {one["signer"] for one in rows} == {"1"}
        row(name, verdicts["right"], verdicts["unsure"], verdicts["wrong"], alone)


def conversations():
    detector = livedet.Detector()
    clips = list(map(_resized, labelled_clips("dev")))
    alone = [
        sum(
            verdict == "right"
            for verdict, _ in _sides(_track_table(one.frames, one.rate, detector), one)
        )
        for one in clips
    ]
    shares = []
    for first, second in itertools.permutations(range(len(clips)), 2):
        pair = clips[first], clips[second]
        count = max(len(one.frames) for one in pair)
        frames = [
            np.hstack([one.frames[min(n, len(one.frames) - 1)] for one in pair])
            for n in range(count)
        ]
        rows = _track_table(frames, pair[0].rate, detector)
        offset = pair[0].frames[0].shape[1]
        kept = list(_sides(rows, pair[0])).count(("right", "1"))
        kept += list(_sides(rows, pair[1], lambda point, offset=offset: point + offset)).count(
            ("right", "2")
        )
        signers = len({one["signer"] for one in rows})
        shares.append((kept / (alone[first] + alone[second]), signers == 2))
        if shares[-1] < (0.95, True) or signers != 2:
            print(pair[0].name, pair[1].name, shares[-1], signers)
    kept, two = np.transpose(shares)
    heading("pairs side by side", "with two signers", "sides kept", "least", "pairs that keep 0.95")
    row(len(shares), int(two.sum()), kept.mean(), kept.min(), (kept >= 0.95).sum())
    heading("wild clip", "signers who show a hand")
    for path in sorted((DATA / "clips/wild").iterdir()):
        with livedet.open_source(path) as source:
            rows = _track_table([shot.picture for shot in source], source.rate, detector)
        row(path.name, ", ".join(sorted({one["signer"] for one in rows})))


def _fingers_up(hands, size):
    """The usual count: a fingertip above its middle joint, and the thumb's tip out to its side."""
    count = 0
    for side, points, _ in hands:
        count += sum(points[tip][1] < points[tip - 2][1] for tip in (8, 12, 16, 20))
        count += (points[4][0] < points[3][0]) == (side == "Right")
    return count


def _pinches(hands, size):
    """Whether the tips of the thumb and index finger are within 40 pixels, on any hand."""
    gaps = (np.subtract(points[4], points[8])[:2] * size for _, points, _ in hands)
    return any(np.hypot(*gap) < 40 for gap in gaps)


def _logs_agree(first, second):
    """The same sides, whose landmarks lie within 0.03 of the picture on average."""
    first, second = (sorted(hands) for hands in (first, second))
    return len(first) == len(second) and all(
        one[0] == other[0]
        and np.linalg.norm(np.subtract(one[1], other[1])[:, :2], axis=1).mean() < 0.03
        for one, other in zip(first, second, strict=True)
    )


def mediapipe_programs():
    """MediaPipe's default model is the reference. Its other answers show what to expect."""
    agreed = {"livedet": [], "MediaPipe lite": [], "MediaPipe, on JPEG copies": []}
    for path in sorted((DATA / "clips/dev").glob("*.mp4")):
        with livedet.open_source(path) as source:
            frames = [shot.picture for shot in source]
        size = frames[0].shape[1::-1]
        full, lite = (peer("mediapipe_video", list(map(packed, frames)), model) for model in (1, 0))
        copies = [cv2.imdecode(cv2.imencode(".jpg", frame)[1], 1) for frame in frames]
        again = peer("mediapipe_video", list(map(packed, copies)), 1)
        mine = landmarks_by(mp.solutions.hands.Hands(), frames)
        for name, results in zip(agreed, (mine, lite, again), strict=True):
            agreed[name] += [
                (
                    _fingers_up(ours, size) == _fingers_up(theirs, size),
                    _pinches(ours, size) == _pinches(theirs, size),
                    _logs_agree(ours, theirs),
                    len(ours) == len(theirs),
                )
                for ours, theirs in zip(results, full, strict=True)
            ]
    heading(
        "agrees with MediaPipe",
        "frames",
        "finger count",
        "pinch",
        "logged landmarks",
        "number of hands",
    )
    for name, frames in agreed.items():
        row(name, len(frames), *np.mean(frames, 0).tolist())


if __name__ == "__main__":
    choose(shapes, sides, conversations, mediapipe_programs)
