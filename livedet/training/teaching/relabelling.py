"""Changing a model's labels, whether its modes carry them or the shapes that it was taught."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from livedet.model.model import Model
from livedet.model.modes import fingerprint_of
from livedet.model.shapes import Shapes
from livedet.model.verifiers import CascadeWeights


class Carriers(NamedTuple):
    """The numbered parts of a model that carry its labels."""

    noun: str  # "mode" or "shape"
    labels: list[str]
    fingerprint: str  # of the parts, whatever their labels


def carriers_of(model: Model) -> Carriers:
    if shapes := model.shapes:
        return Carriers("shape", shapes.labels.tolist(), fingerprint_of(shapes.weights))
    return Carriers("mode", model.modes.label.tolist(), model.modes.fingerprint)


def relabelled(model: Model, labels: dict[int, str]) -> Model:
    """A copy with new labels for the carriers of these numbers."""
    stage = model.keypoint_stage
    if not (stage and stage.shapes):
        return model.relabelled(labels)
    assert isinstance(model.verifier, CascadeWeights)
    stage = replace(stage, shapes=_renamed(stage.shapes, labels))
    return replace(model, verifier=replace(model.verifier, keypoint_stage=stage))


def _renamed(shapes: Shapes, labels: dict[int, str]) -> Shapes:
    """Shapes that get one name become one. Their regression is linear, so their weights add up."""
    names = np.array([labels.get(number, old) for number, old in enumerate(shapes.labels)], str)
    distinct = list(dict.fromkeys(names.tolist()))
    weights = np.column_stack([shapes.weights[:, names == name].sum(1) for name in distinct])
    return replace(shapes, labels=np.array(distinct, str), weights=weights)
