"""Floors on real photos and clips, a little under what the shipped weights give."""

import pytest
from hand_sets import CONDITIONS, alphabet_accuracy, clip_marks, evaluated, labelled_clips, load
from samples import DATA, needs_data

import livedet
from livedet.datasets.reading import read_dataset
from livedet.evaluation.dataset import evaluate
from livedet.evaluation.metrics import LOWEST_SCORE

pytestmark = needs_data

STILLS = {
    "dev-signing": {"ap50": 0.91, "precision": 0.965, "recall": 0.87, "keypoint_error": 0.067},
    "dev-webcam": {"ap50": 0.955, "precision": 0.97, "recall": 0.98},
    "dev-egohands": {"ap50": 0.86},
    "dev-masks": {"recall": 0.99, "mask_iou": 0.87},
    "dev-shapes": {"recall": 0.99, "label_accuracy": 0.92},
    "dev-keypoints": {"recall": 0.99, "keypoint_error": 0.042},
}
AP_UNDER = {"grey": 0.81, "blue light": 0.91, "purple light": 0.9, "upside down": 0.86, "far": 0.81}
CLIPS = {
    "dev": {"precision": 0.96, "recall": 0.95},
    "dev-hard": {"precision": 0.96, "recall": 0.93},
}
MOST_FALSE_A_FRAME = 0.003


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


def tracked_figures(detector, name):
    def find(frames, times):
        return list(map(livedet.Tracker(detector), frames, times, strict=False))

    return clip_marks(labelled_clips(name), find).figures(0)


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
    assert beyond(tracked_figures(detector, name), CLIPS[name]) == {}


def test_clips_without_hands(detector):
    assert tracked_figures(detector, "no-hands")["false_per_frame"] < MOST_FALSE_A_FRAME


def test_shapes_taught_from_an_alphabet():
    model = livedet.train(DATA / "hands/dev-alphabet/train", base="hands", progress=False)
    assert alphabet_accuracy(model) >= 0.96


def test_a_model_trained_on_raccoons(pretrained):
    model = livedet.train(DATA / "objects/raccoons", pretrained=pretrained, progress=False)
    assert figures_of(model, "objects/raccoons/test")["ap50"] >= 0.85


def test_a_model_trained_on_raccoons_offline():
    model = livedet.train(DATA / "objects/raccoons", progress=False)
    assert figures_of(model, "objects/raccoons/test")["ap50"] >= 0.58
