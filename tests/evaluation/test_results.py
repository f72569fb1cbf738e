import json
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import livedet
from livedet.datasets.records import Record
from livedet.datasets.scenes import Instance, Scene
from livedet.evaluation.breakdown import best_threshold, confusions, operating_points
from livedet.evaluation.metrics import Evaluation, mark
from livedet.evaluation.provenance import trained_on
from livedet.evaluation.results import Results
from livedet.evaluation.scope import Scope
from livedet.reports.result_tables import as_text, result_tables

BOX = np.array([0, 0, 10, 10], np.float32)


def scene(true_label, *detections):
    """One object or none, and a label and a score for each detection on that spot."""
    found = replace(
        livedet.Detections.empty(),
        xyxy=np.tile(BOX, (len(detections), 1)),
        label=np.array([label for label, _ in detections], str),
        score=np.array([score for _, score in detections]),
        pose=np.zeros((len(detections), 0)),
    )
    objects = [] if true_label is None else [Instance(BOX, label=true_label)]
    return mark(Scene(np.zeros((1, 1, 3)), objects), found)


def results_of(scenes):
    scope = Scope(
        split="all",
        pictures=len(scenes),
        objects=len(scenes),
        ignored=0,
        other_splits={},
        skipped=[],
        unknown_labels=[],
        labels_count=True,
        boxes_count=True,
        training_data=False,
        warnings=[],
    )
    return Results.of(Evaluation(scenes), scope, 0.5, [])


def test_thresholds_on_a_case_worked_by_hand():
    scenes = [scene("a", ("a", 0.9)), scene("a", ("a", 0.6)), scene(None, ("a", 0.4)), scene("a")]
    low, middle, high = operating_points(Evaluation(scenes), [0.3, 0.6, 0.95])
    assert low == pytest.approx((0.3, 2 / 3, 2 / 3, 2 / 3, 1, 1))
    assert middle == pytest.approx((0.6, 1, 2 / 3, 0.8, 1, 0))
    assert high == (0.95, None, 0, 0, 3, 0)
    assert best_threshold(Evaluation(scenes)) == pytest.approx(0.5, abs=0.002)
    assert best_threshold(Evaluation([scene("a")])) is None


def test_a_confusion_is_an_object_that_is_found_only_under_another_label():
    scenes = [
        scene("a", ("c", 0.9)),
        scene("b", ("a", 0.9)),
        scene("b", ("a", 0.9), ("b", 0.2)),
        scene("b", ("a", 0.9), ("b", 0.8)),  # also found rightly
        scene("b", ("a", 0.2)),  # missed
        scene("", ("a", 0.9)),
    ]
    assert confusions(Evaluation(scenes), 0.5) == [("b", "a", 2), ("a", "c", 1)]


def test_fifty_labels_stay_readable():
    labels = [f"sign {number}" for number in range(47)] + ["手の形", "two\nlines", "\x1b[2J"]
    right = [scene(label, (label, 0.9)) for label in labels]
    wrong = [scene(label, (labels[0], 0.8)) for label in labels[1:31]]
    results = results_of(right + wrong)
    assert len(json.loads(json.dumps(results.as_json()))["confusions"]) == 30

    text = {table.title: as_text(table).split("\n") for table in result_tables(results)}
    assert all(line.isprintable() and len(line) <= 100 for one in text.values() for line in one)
    assert "commonest 15 of 30" in text["Confusions"][1]
    header, *rows = text["Labels"][2:]
    assert len(rows) == 50
    assert rows[0].split()[:4] == ["sign", "1", "2", "0.505"]  # the worst
    assert {len(row) + 3 * ("手" in row) for row in rows} == {len(header)}


@pytest.mark.parametrize(
    ("origin", "path", "box", "split", "learnt"),
    [
        ("set/train/1.png", "moved/1.png", (0.1, 0.2, 0.5, 0.6), "test", True),
        ("1.png", "set/1.png", (0.101, 0.2, 0.5, 0.599), "", True),
        ("1.png", "set/test/1.png", (0.3, 0.2, 0.5, 0.6), "", False),
        ("1.png", "set/2.png", (0.1, 0.2, 0.5, 0.6), "", False),
        ("", "set/1.png", (0.1, 0.2, 0.5, 0.6), "", False),
        # Crops, which have no box to go by.
        ("../set/car/1.png", "set/car/1.png", None, "", True),
        ("../set/car/1.png", "moved/set/car/1.png", None, "", True),
        ("../set/car/1.png", "other/car/1.png", None, "", False),
        ("car/1.png", "set/test/car/1.png", None, "test", False),
    ],
)
def test_training_pictures_are_told_from_their_namesakes(
    tmp_path, origin, path, box, split, learnt
):
    mirrored = (0.5, 0.2, 0.1, 0.6) if box else (1, 0, 0, 1)
    modes = SimpleNamespace(origin=np.array([origin]), origin_boxes=np.array([mirrored]))
    instance = Instance(BOX, origin=box or (0, 0, 1, 1))
    record = Record(tmp_path / path, Path(path).name, (9, 9), (instance,), "", split, crop=not box)
    assert trained_on(modes, tmp_path / "models", [record]) == [record] * learnt
