"""The hand model's accuracy beside MediaPipe's, by source, skin tone and colour, and in video."""

import csv
import json
import tempfile
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from crossings import keeps_ids
from samples import DATA, write_video

import livedet
from benchmarks.common import choose, heading, packed, peer, row
from benchmarks.own_objects import evaluation_of
from livedet.boxes import centres, sizes
from livedet.datasets.reading import read_dataset
from livedet.evaluation.metrics import LOWEST_SCORE, Evaluation, mark
from livedet.pipeline.process import Outputs, process

SHOWN = ("ap50", "precision", "recall")


def load(name):
    records = read_dataset([DATA / "hands" / name]).records
    return [record.load() for record in records], np.array([record.source for record in records])


def contenders(scenes):
    """For livedet, its bank alone and MediaPipe: the marks, and the threshold."""
    for verifier in ("auto", "none"):
        detector = livedet.Detector(threshold=LOWEST_SCORE, verifier=verifier)
        yield (
            Evaluation([mark(scene, detector(scene.picture)) for scene in scenes]),
            detector.calibration.threshold,
        )
    yield (
        evaluation_of(scenes, peer("mediapipe_boxes", [packed(scene.picture) for scene in scenes])),
        0,
    )


def report(name, results, chosen):
    figures = [
        Evaluation([marks.scenes[i] for i in chosen]).figures(threshold)
        for marks, threshold in results
    ]
    row(name, *(" / ".join(f"{one[key]:.2f}" for key in SHOWN) for one in figures))


def stills():
    heading(" / ".join(SHOWN), "livedet", "its bank alone", "MediaPipe lite")
    for name in ("dev-signing", "dev-webcam", "dev-masks", "dev-shapes"):
        scenes, sources = load(name)
        results = list(contenders(scenes))
        report(name, results, range(len(scenes)))
        for source in sorted(set(sources)) if len(set(sources)) > 1 else ():
            report(f"... {source}", results, np.flatnonzero(sources == source))
    scenes = load("dev-signing")[0]
    grey = [
        replace(
            scene,
            picture=cv2.cvtColor(
                cv2.cvtColor(scene.picture, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR
            ),
        )
        for scene in scenes
    ]
    report("dev-signing, grey", list(contenders(grey)), range(len(scenes)))


def skin_tones():
    """Lightness is the median L* in the middle of the box, so it mixes skin tone with lighting."""
    scenes = [
        scene
        for name in ("dev-signing", "dev-webcam", "dev-masks", "dev-shapes")
        for scene in load(name)[0]
    ]
    middles = (
        cv2.getRectSubPix(s.picture, (int(sizes(box) / 5) + 1,) * 2, centres(box).tolist())
        for s in scenes
        for box in s.boxes()
    )
    lightness = np.array(
        [np.median(cv2.cvtColor(middle, cv2.COLOR_BGR2Lab)[..., 0]) / 2.55 for middle in middles]
    )
    found = [marks.all("found_at") >= threshold for marks, threshold in contenders(scenes)]
    heading(
        "recall by the hand's lightness", "hands", "livedet", "its bank alone", "MediaPipe lite"
    )
    for low, high in ((0, 35), (35, 50), (50, 65), (65, 101)):
        chosen = (low <= lightness) & (lightness < high)
        row(
            f"L* {low} to {min(high, 100)}",
            chosen.sum(),
            *(f"{one[chosen].mean():.2f}" for one in found),
        )


def _sides(clip, labels, mirrored, folder):
    with livedet.open_source(clip) as shots:
        frames = [shot.picture[:, ::-1] for shot in shots]
    width = frames[0].shape[1]
    table = Path(folder, "out.tracks.csv")
    source = write_video(Path(folder, "flipped.mkv"), frames, "ffv1", "bgr0") if mirrored else clip
    process(
        livedet.open_source(source), livedet.Detector(), Outputs(exports=[table], mirrored=mirrored)
    )
    rows = list(csv.DictReader(table.open()))
    for number, hands in labels.items():
        for hand in (hand for hand in hands if hand.get("side") and not hand["iscrowd"]):
            x, y, across, down = hand["bbox"]
            middle = complex(width - x - across / 2 if mirrored else x + across / 2, y + down / 2)
            near = [
                (abs(complex(float(r["x"]), float(r["y"])) - middle), r["side"])
                for r in rows
                if r["frame"] == number
            ]
            if near and min(near)[0] < 0.35 * max(across, down):
                yield min(near)[1] == hand["side"]


def video():
    heading("in video", "share", "of")
    detector = livedet.Detector()
    labelled = json.loads((DATA / "clips/dev/labels.json").read_text())
    row(
        "crossings that switch or lose an id",
        1 - float(np.mean([keeps_ids(detector, seed) for seed in range(100, 300)])),
        200,
    )
    for mirrored in (False, True):
        with tempfile.TemporaryDirectory() as folder:
            right = [
                agrees
                for name, labels in labelled.items()
                for agrees in _sides(DATA / "clips/dev" / name, labels, mirrored, folder)
            ]
        row("sides that are right" + ", flipped" * mirrored, float(np.mean(right)), len(right))


if __name__ == "__main__":
    choose(stills, skin_tones, video)
