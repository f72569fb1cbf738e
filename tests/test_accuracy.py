"""Floors on real photos and clips, a little under what the shipped weights give."""

import json

import numpy as np
import pytest
from hand_sets import CONDITIONS, evaluated, load
from samples import DATA, needs_data

import livedet
from livedet.datasets.reading import read_dataset
from livedet.datasets.scenes import Instance, Scene
from livedet.evaluation.dataset import evaluate
from livedet.evaluation.metrics import LOWEST_SCORE, Evaluation, mark

pytestmark = needs_data

STILLS = {
    "dev-signing": {"ap50": 0.86, "precision": 0.905, "recall": 0.83},
    "dev-webcam": {"ap50": 0.95, "precision": 0.86, "recall": 0.98},
    "dev-egohands": {"ap50": 0.82},
    "dev-masks": {"recall": 0.99, "mask_iou": 0.85},
    "dev-shapes": {"recall": 0.97, "label_accuracy": 0.83},
}
CLIPS = {
    "dev": {"precision": 0.945, "recall": 0.935},
    "dev-hard": {"precision": 0.915, "recall": 0.905},
}
MOST_FALSE_A_FRAME = 0.05


def beyond(figures, limits):
    """Those under their floor, or for an error, over its ceiling."""
    return {
        name: figures[name]
        for name, limit in limits.items()
        if (figures[name] > limit if name.endswith("_error") else figures[name] < limit)
    }


def figures_of(model, folder):
    dataset = read_dataset([DATA / folder])
    detector = livedet.Detector(model, threshold=LOWEST_SCORE)
    evaluation, _ = evaluate(detector, dataset, dataset.records)
    return evaluation.figures(detector.calibration.threshold)


def tracked_figures(detector, folder):
    marked = []
    for name, frames in json.loads((folder / "labels.json").read_text()).items():
        tracker = livedet.Tracker(detector)
        with livedet.open_source(folder / name) as source:
            for shot in source:
                found = tracker(shot.picture, shot.time)
                if str(shot.number) in frames:
                    marked.append(mark(scene_of(shot.picture, frames[str(shot.number)]), found))
    return Evaluation(marked).figures(0)


def scene_of(picture, notes):
    instances = []
    for note in notes:
        x, y, width, height = note["bbox"]
        instances.append(Instance(np.array([x, y, x + width, y + height]), ignored=note["iscrowd"]))
    return Scene(picture, instances)


@pytest.mark.parametrize("name", STILLS)
def test_hands_in_photos(name):
    marks, threshold = evaluated(load(name)[0])
    assert beyond(marks.figures(threshold), STILLS[name]) == {}


@pytest.mark.parametrize("name", CONDITIONS)
def test_hands_under_other_conditions(name):
    marks, _ = evaluated(list(map(CONDITIONS[name], load("dev-signing")[0])))
    assert marks.average_precision() >= AP_UNDER[name]


@pytest.mark.parametrize("name", CLIPS)
def test_hands_in_clips(detector, name):
    assert beyond(tracked_figures(detector, DATA / "clips" / name), CLIPS[name]) == {}


def test_clips_without_hands(detector):
    assert (
        tracked_figures(detector, DATA / "clips/no-hands")["false_per_frame"] < MOST_FALSE_A_FRAME
    )


def test_a_model_trained_on_raccoons():
    model = livedet.train(DATA / "objects/raccoons", progress=False)
    assert figures_of(model, "objects/raccoons/test")["ap50"] >= 0.58
