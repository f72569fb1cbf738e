import numpy as np
import pytest
from samples import write_numbered_signs

import livedet
from livedet.datasets.reading import read_dataset
from livedet.training.classifier import Samples, relevance

CLASSES = 20


@pytest.fixture(scope="module")
def numbers(tmp_path_factory):
    folder = write_numbered_signs(tmp_path_factory.mktemp("numbers") / "set", CLASSES, 10)
    return livedet.train(folder, effort=0.5, progress=False)


@pytest.fixture(scope="module")
def fresh(tmp_path_factory):
    folder = write_numbered_signs(tmp_path_factory.mktemp("fresh") / "set", CLASSES, 3, 5000)
    return [record.load() for record in read_dataset([folder]).records]


def test_every_class_has_a_mode(numbers):
    assert len(set(numbers.modes.label)) == CLASSES


def test_signs_of_one_outline_are_told_apart(numbers, fresh, tmp_path):
    numbers.save(tmp_path / "numbers.npz")
    detector = livedet.Detector(tmp_path / "numbers.npz")
    right = [list(detector(one.picture).label) == [one.objects[0].label] for one in fresh]
    assert np.mean(right) >= 0.92


def test_renamed_modes_keep_their_objects(numbers, fresh):
    renamed = numbers.relabelled(
        {mode: f"{old} mph" for mode, old in enumerate(numbers.modes.label)}
    )
    before, after = (livedet.Detector(model)(fresh[0].picture) for model in (numbers, renamed))
    assert list(after.label) == [f"{before.label[0]} mph"]


def test_a_background_that_only_one_picture_has_is_not_relevant():
    rng = np.random.default_rng(0)
    picture = np.arange(60).repeat(20)
    label = picture % 6
    cells = rng.integers(0, 20, (len(picture), 1, 2, 16))
    cells[:, 0, 0] += rng.integers(0, 100, (6, 16))[label]
    cells[:, 0, 1] += rng.integers(0, 100, (60, 16))[picture]
    found = relevance(Samples(cells.astype(np.uint8), label.astype(str), picture.astype(str)))
    assert found[0, 0] == 1
    assert found[0, 1] < 0.05
