from dataclasses import replace

import numpy as np
import pytest
from samples import sign_scene

import livedet
from livedet.detection.label_vote import FEWEST_MODES, VOTERS, LabelVote

LABELS = np.repeat(["front", "rear", "", "rare"], [FEWEST_MODES, 40, 30, FEWEST_MODES - 1])


def test_several_good_modes_outvote_one_better():
    scores = np.zeros((1, len(LABELS)), np.float32)
    scores[0, :VOTERS] = np.linspace(0.8, 0.9, VOTERS)
    scores[0, FEWEST_MODES] = 1
    voted = LabelVote(LABELS)(scores)
    assert LABELS[scores.argmax()] == "rear"
    assert voted.argmax() == VOTERS - 1
    assert voted.max() == pytest.approx(1)


def test_rare_labels_and_unlabelled_modes_win_as_they_would_alone():
    scores = np.random.default_rng(0).normal(size=(500, len(LABELS))).astype(np.float32)
    before = scores.argmax(1)
    after = LabelVote(LABELS)(scores).argmax(1)
    aside = np.isin(LABELS, ["", "rare"])
    assert (aside[before] == aside[after]).all()
    assert (before == after)[aside[before]].all()
    assert (before != after).any()


def test_one_label_or_no_objects_change_nothing():
    scores = np.random.default_rng(0).normal(size=(3, 50)).astype(np.float32)
    assert (LabelVote(np.full(50, "car"))(scores) == scores).all()
    assert LabelVote(LABELS)(np.zeros((0, len(LABELS)), np.float32)).shape == (0, len(LABELS))


def test_a_detector_survives_a_wrong_label_on_its_best_mode(signs):
    model = livedet.train(signs, modes=96, verifier="none", effort=0.3, progress=False)
    model = replace(model, classifier=None)
    picture, _, kind = sign_scene(600, "ring")
    best = int(livedet.Detector(model)(picture).mode[0])
    found = livedet.Detector(model.relabelled({best: "triangle"}))(picture)
    assert found.label[0] == kind
