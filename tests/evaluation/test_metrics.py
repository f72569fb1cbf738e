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


def coco_ap50(images, annotations, results):
    coco = COCO()
    coco.dataset = {
        "info": {},
        "images": [{"id": image} for image in images],
        "annotations": annotations,
        "categories": [{"id": 1}],
    }
    coco.createIndex()
    oracle = COCOeval(coco, coco.loadRes(results), "bbox")
    oracle.evaluate()
    oracle.accumulate()
    # At IoU 0.5, every recall, the one category, any area and up to 100 detections.
    return oracle.eval["precision"][0, :, 0, 0, 2].mean()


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
    expected = coco_ap50(images, annotations, results)
    assert Evaluation(matches).average_precision() == pytest.approx(expected)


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
