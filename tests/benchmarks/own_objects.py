"""Training on users' own objects, through the commands, at default settings."""

import json
import shutil
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from samples import DATA, compose, room, run, write_numbered_signs, write_video

import livedet
from benchmarks.common import choose, heading, packed, peer, row
from benchmarks.speed import still, tracked
from livedet.boxes import iou
from livedet.datasets.reading import read_dataset
from livedet.evaluation.metrics import Evaluation, mark
from livedet.io.pictures import read_picture
from livedet.synthetic.hand import Look, render_hand
from livedet.synthetic.skeleton import SHAPES

WORK = tempfile.TemporaryDirectory()
MODEL = Path(WORK.name, "model.npz")


def timed(*arguments):
    began = time.perf_counter()
    done = run(*arguments, "-o", MODEL, "--overwrite", timeout=3600)
    return time.perf_counter() - began, done.stderr.strip().splitlines()


def figures(data):
    return json.loads(run("evaluate", MODEL, data, "--json").stdout)


def evaluation_of(scenes, results):
    """Mark a peer's rows of box, score, and x and y of any keypoints."""
    marks = []
    for scene, rows in zip(scenes, results, strict=True):
        rows = np.array(sorted(rows, key=lambda one: -one[4]) or np.zeros((0, 5)))
        count = (rows.shape[1] - 5) // 2
        found = replace(
            livedet.Detections.empty(),
            xyxy=rows[:, :4],
            score=rows[:, 4],
            label=np.full(len(rows), ""),
            pose=rows[:, :0],
            keypoints=np.pad(rows[:, 5:].reshape(len(rows), count, 2), [(0, 0), (0, 0), (0, 1)]),
            keypoint_names=("",) * count,
        )
        marks.append(
            mark(
                replace(scene, instances=[replace(one, mask=None) for one in scene.instances]),
                found,
            )
        )
    return Evaluation(marks)


def ten_raccoons():
    source = DATA / "objects/raccoons/train"
    folder = Path(WORK.name, "ten")
    folder.mkdir(exist_ok=True)
    for picture in sorted((source / "images").iterdir())[3::11]:
        shutil.copy(picture, folder)
        shutil.copy(source / "annotations" / f"{picture.stem}.xml", folder)
    return folder


def drifting(picture, count=30):
    """A video of it, as from a camera that pans by two pixels a frame."""
    size = picture.shape[1::-1]
    shifts = (np.array([[1.0, 0, 2 * frame - count], [0, 1, 0]]) for frame in range(count))
    return [cv2.warpAffine(picture, one, size, borderMode=cv2.BORDER_REPLICATE) for one in shifts]


def frame_times(data):
    """Milliseconds on a still and on a tracked frame, each with MediaPipe's on the same frames."""
    dataset = read_dataset([data])
    pictures = [one.load().picture for one in (dataset.split("test") or dataset.records)[:26]]
    clips = [drifting(picture) for picture in pictures[:5]]
    theirs = peer("mediapipe_times", [list(map(packed, some)) for some in (pictures, *clips)])
    ours = np.mean([tracked(clip, model=MODEL).mean() for clip in clips])
    return still(pictures, MODEL), theirs[0][0], float(ours), float(np.mean(theirs[1:], 0)[1])


def objects():
    heading(
        *("set", "seconds", "ap50", "--verifier none", "verifier"),
        *("still, ms", "MediaPipe", "tracked, ms", "MediaPipe"),
    )
    sets = {
        "raccoons": ("objects/raccoons/train", "objects/raccoons/test"),
        "ten raccoons": (ten_raccoons(), "objects/raccoons/test"),
        "blood cells": ("objects/blood-cells", "objects/blood-cells"),
        "UIUC cars": ("objects/uiuc-cars/train", "objects/uiuc-cars/test"),
        "faces": ("formats/imglab-faces/training.xml", "formats/imglab-faces/testing.xml"),
    }
    for name, (taught, tested) in sets.items():
        timed("train", DATA / taught, "--verifier", "none")
        plain = figures(DATA / tested)
        took, said = timed("train", DATA / taught)
        scores = (one["map50"] or one["ap50"] for one in (figures(DATA / tested), plain))
        row(name, took, *scores, said[-1].split()[-1], *frame_times(DATA / tested))


def classes():
    heading("50 numbered signs, ten pictures each", "seconds", "right on 200 fresh pictures")
    taught = write_numbered_signs(Path(WORK.name, "numbers"), 50, 10)
    fresh = write_numbered_signs(Path(WORK.name, "fresh"), 50, 4, 5000)
    for verifier in ("auto", "none"):
        took, _ = timed("train", taught, "--verifier", verifier)
        row(verifier, took, figures(fresh)["label_accuracy"])


def beside_dlib():
    dataset = read_dataset([DATA / "objects/raccoons"])
    taught, tested = (
        [record.load() for record in dataset.split(split)] for split in ("train", "test")
    )
    pictures = [[packed(scene.picture) for scene in scenes] for scenes in (taught, tested)]
    took, results = peer(
        "dlib_train", pictures[0], [scene.boxes().tolist() for scene in taught], pictures[1]
    )
    heading("raccoons", "seconds", "ap50")
    row("dlib, C=5", took, evaluation_of(tested, results).average_precision())


def formats():
    heading("folder", "seconds", "said")
    for folder in sorted((DATA / "formats").iterdir()):
        took, said = timed("train", folder)
        row(folder.name, took, "; ".join(line.removeprefix("livedet: ") for line in said[:-1]))


def _taught(name, source, box, tested, truths):
    """`truths` gives a box that each frame's detection must overlap."""
    took, _ = timed(
        "teach", source, "--box", ",".join(map(str, np.append(box[:2], box[2:] - box[:2])))
    )
    found = [
        np.array([one["box"] for one in json.loads(line)["detections"]]).reshape(-1, 4)
        for line in run("run", tested, "-m", MODEL).stdout.splitlines()
    ]
    with livedet.open_source(tested) as shots:
        detector = livedet.Detector(MODEL)
        single = [detector(shot.picture).xyxy for shot in shots]
    for way, results in (("tracked", found), ("single frames", single)):
        hits = np.array(
            [
                iou(boxes, truth).max(initial=0) > 0.4
                for boxes, truth in zip(results, truths, strict=False)
            ]
        )
        row(
            name,
            way,
            took,
            float(hits.mean()),
            float(np.mean([len(boxes) for boxes in results]) - hits.mean()),
        )


def teaching():
    heading("lesson", "detection", "seconds", "found", "false a frame")
    clips = DATA / "clips/dev"
    # Model-labelled: the head stays within these boxes throughout both clips.
    _taught(
        "head",
        clips / "aslearn-ieatapple.mp4",
        HEAD,
        clips / "aslearn-mymomdrivecar.mp4",
        [OTHER_HEAD] * 999,
    )

    def wave(name, background, phase):
        turns = np.linspace(phase, phase + 9, 120)
        poses = (
            replace(SHAPES["victory"], view=(12 * np.sin(1.3 * t), 15 * np.sin(0.7 * t), 0))
            for t in turns
        )
        hands = [
            render_hand(
                pose,
                Look(),
                (640, 480),
                (320 + 170 * np.sin(t), 260 + 50 * np.cos(2 * t)),
                190 + 40 * np.sin(t / 2),
            )
            for pose, t in zip(poses, turns, strict=True)
        ]
        return write_video(Path(WORK.name, name), [compose(background, hand) for hand in hands]), [
            hand.box for hand in hands
        ]

    kitchen = cv2.resize(
        read_picture(sorted((DATA / "hands/no-hands/rooms").iterdir())[0]), (640, 480)
    )
    lesson, boxes = wave("lesson.mp4", room((640, 480)), 0)
    _taught("rendered hand", lesson, boxes[0], *wave("elsewhere.mp4", kitchen, 20))


HEAD = np.array([220, 18, 427, 293])
OTHER_HEAD = np.array([276, 22, 450, 257])

if __name__ == "__main__":
    choose(objects, classes, beside_dlib, formats, teaching)
