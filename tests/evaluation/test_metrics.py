from dataclasses import replace

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import livedet
from livedet.boxes import centred
from livedet.datasets.scenes import Instance, Scene
from livedet.evaluation.metrics import Evaluation, mark


def detections(boxes, scores, **more):
    count = len(boxes)
    columns = {
        "label": np.full(count, ""),
        "pose": np.zeros((count, 0)),
        "soft_masks": np.full((count, 8, 8), 255, np.uint8),
    }
    return replace(
        livedet.Detections.empty(),
        xyxy=np.asarray(boxes, np.float32),
        score=np.asarray(scores),
        **columns | more,
    )


def coco_object(image, box, **more):
    x0, y0, x1, y1 = box
    bbox = [x0, y0, x1 - x0, y1 - y0]
    return {"image_id": image, "category_id": 1, "area": 1, "bbox": bbox, **more}


def coco_ap50(images, annotations, results, categories=(1,)):
    """Of each category."""
    coco = COCO()
    coco.dataset = {
        "info": {},
        "images": [{"id": image} for image in images],
        "annotations": annotations,
        "categories": [{"id": category} for category in categories],
    }
    coco.createIndex()
    oracle = COCOeval(coco, coco.loadRes(results), "bbox")
    oracle.evaluate()
    oracle.accumulate()
    # At IoU 0.5, every recall, each category, any area and up to 100 detections.
    return oracle.eval["precision"][0, :, :, 0, 2].mean(0).tolist()


@pytest.mark.parametrize("seed", range(3))
def test_average_precision_is_cocos(seed):
    rng = np.random.default_rng(seed)
    images = range(25)
    matches = []
    annotations = []
    results = []
    for image in images:
        truth = centred(rng.uniform(0, 200, (4, 2)), rng.uniform(30, 70, (4, 2))).astype(float)
        boxes = truth[rng.integers(0, 4, 7)] + rng.normal(0, 6, (7, 4))
        scores = np.sort(rng.random(7))[::-1]
        instances = [Instance(box, ignored=i == 3) for i, box in enumerate(truth)]
        scene = Scene(np.zeros((1, 1, 3)), instances)
        matches.append(mark(scene, detections(boxes, scores)))
        for one in instances:
            number = len(annotations) + 1
            annotations.append(coco_object(image, one.box, id=number, iscrowd=one.ignored))
        for box, score in zip(boxes, scores, strict=True):
            results.append(coco_object(image, box, score=score))
    [expected] = coco_ap50(images, annotations, results)
    assert Evaluation(matches).average_precision() == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(3))
def test_each_labels_average_precision_is_cocos(seed):
    rng = np.random.default_rng(seed)
    images = range(40)
    names = np.array(["a", "b", "c"])
    matches = []
    annotations = []
    results = []
    for image in images:
        truth = centred(rng.uniform(0, 120, (4, 2)), rng.uniform(30, 70, (4, 2))).astype(float)
        true_kinds = rng.integers(0, 3, 4)
        seen = rng.integers(0, 4, 9)
        boxes = truth[seen] + rng.normal(0, 5, (9, 4))
        kinds = np.where(rng.random(9) < 0.6, true_kinds[seen], rng.integers(0, 3, 9))
        scores = np.sort(rng.random(9))[::-1]
        instances = [
            Instance(box, label=str(names[kind]), ignored=i == 3)
            for i, (box, kind) in enumerate(zip(truth, true_kinds, strict=True))
        ]
        scene = Scene(np.zeros((1, 1, 3)), instances)
        matches.append(mark(scene, detections(boxes, scores, label=names[kinds])))
        for one, kind in zip(instances, true_kinds, strict=True):
            more = {"id": len(annotations) + 1, "iscrowd": one.ignored, "category_id": kind}
            annotations.append(coco_object(image, one.box, **more))
        for box, score, kind in zip(boxes, scores, kinds, strict=True):
            results.append(coco_object(image, box, score=score, category_id=kind))
    expected = coco_ap50(images, annotations, results, range(3))
    by_label = Evaluation(matches).by_label()
    assert list(by_label) == names.tolist()
    assert [one.average_precision() for one in by_label.values()] == pytest.approx(expected)


def two_objects(true_labels, labels):
    """Both are found exactly, and the second again with a lower score."""
    boxes = np.array([[0, 0, 10, 10], [50, 50, 60, 60], [50, 50, 60, 60]])
    truth = [Instance(box, label=label) for box, label in zip(boxes, true_labels, strict=False)]
    found = detections(boxes, [0.9, 0.8, 0.2], label=np.array(labels))
    return Evaluation([mark(Scene(np.zeros((1, 1, 3)), truth), found)])


def test_a_wrong_label_is_a_false_detection_and_a_miss():
    evaluation = two_objects(["a", "b"], ["a", "a", "b"])
    assert evaluation.figures(0.5)["recall"] == 1
    labelled = evaluation.labelled()
    assert labelled.ranked(strict=True)[1].tolist() == [True, False, True]
    assert labelled.all("found_at").tolist() == [0.9, 0.2]
    assert labelled.figures(0.5)["precision"] == labelled.figures(0.5)["recall"] == 0.5
    assert labelled.labelled().figures(0.5) == labelled.figures(0.5)
    assert two_objects(["a", "b"], ["a", "a", "a"]).labelled().mean_overlap() == pytest.approx(0.5)


def test_an_object_without_a_label_is_found_by_any():
    unlabelled = two_objects(["", ""], ["a", "b", "c"])
    assert unlabelled.labelled().figures(0.5) == unlabelled.figures(0.5)
    assert unlabelled.by_label() == {}
    mixed = two_objects(["a", ""], ["a", "a", "b"])
    assert mixed.labelled().figures(0.5)["recall"] == 1
    assert mixed.by_label()["a"].figures(0.5)["precision"] == 1


def test_figures_on_a_case_worked_by_hand():
    half = np.zeros((8, 8), np.uint8)
    half[:4] = 255
    truth = [
        Instance(np.array([0, 0, 10, 10]), half, "a", (350,)),
        Instance(np.array([50, 50, 60, 60]), half, "b", (0,)),
    ]
    found = detections(
        [[0, 0, 10, 10], [80, 0, 90, 9], [50, 50, 60, 60]],
        [0.9, 0.8, 0.2],
        label=np.array(["a", "a", "b"]),
        pose=np.full((3, 1), 10),
        pose_names=("turn",),
    )
    figures = Evaluation([mark(Scene(half, truth), found)]).figures(0.5, [("turn", True)])
    expected = {
        "precision": 0.5,
        "recall": 0.5,
        "false_per_frame": 1,
        "mask_iou": 0.25,
        "label_accuracy": 0.5,
        "turn_error": 20,
    }
    assert figures == pytest.approx({"ap50": 0.835, "ap30": 0.835, **expected}, abs=0.01)
