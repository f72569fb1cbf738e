"""Choosing a mode from keypoints: a perceptron gives the label, and their axis the direction."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression
from sklearn.neural_network import MLPClassifier

from livedet.arrays import Floats, Strings
from livedet.boxes import sizes
from livedet.datasets.scenes import Scene
from livedet.detection.alignment import regions_round
from livedet.detection.inference import Runner
from livedet.detection.verifiers.keypoints import look, shape_features
from livedet.features.pyramid import build_pyramid
from livedet.model.modes import Modes
from livedet.model.network import Network
from livedet.model.skeleton import Skeleton
from livedet.model.verifiers import Dense, KeypointWeights
from livedet.training.network.embedding import ModeEmbedding
from livedet.training.network.keypoint_samples import near_regions, true_keypoints
from livedet.training.stream import SceneStream

HIDDEN = (96, 48)  # the perceptron's layers
EPOCHS = 60
PENALTY = 0.02  # on its weights
PLACED = 0.8  # it learns from this share of the objects, whose keypoints are best placed
LABEL_GAIN = 4.0  # in a mode's score, beside the bank's margin: for its label's logit,
POSE_GAIN = 10.0  # and for its squared distance in pose


def _examples(
    network: Network, skeleton: Skeleton, stream: SceneStream, scenes: int
) -> tuple[Floats, Strings]:
    """The network's own keypoints, so that the perceptron learns their errors too."""
    runner = Runner(network)

    def describe(scene: Scene, rng: np.random.Generator) -> tuple[Floats, Strings, Floats]:
        truth = true_keypoints(scene, skeleton)
        regions = near_regions(regions_round(truth, skeleton.axis), rng, amount=0.6)
        seen = look(runner, build_pyramid(scene.picture), regions)
        error = np.linalg.norm((seen.keypoints - truth)[..., :2], axis=2).mean(1)
        labels = np.array([one.label for one in scene.objects], str)
        return shape_features(seen, skeleton)[0], labels, error / sizes(regions.boxes)

    described = zip(*stream.visit(describe, scenes, "placing keypoints"), strict=True)
    features, labels, errors = map(np.concatenate, described)
    placed = errors <= np.quantile(errors, PLACED)
    return features[placed], labels[placed]


def _fit_perceptron(features: Floats, labels: Strings, wanted: list[str]) -> tuple[Dense, ...]:
    """Its outputs are a logit for each of the `wanted` labels, which are three or more."""
    mean = features.mean(0)
    deviation = features.std(0) + 0.02
    perceptron = MLPClassifier(HIDDEN, alpha=PENALTY, max_iter=EPOCHS, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        perceptron.fit((features - mean) / deviation, labels)
    weights = list(perceptron.coefs_)
    biases = list(perceptron.intercepts_)
    weights[0] = weights[0] / deviation[:, None]
    biases[0] = biases[0] - mean @ weights[0]
    same_label = perceptron.classes_[:, None] == np.array(wanted)
    weights[-1] = weights[-1] @ same_label
    biases[-1] = biases[-1] @ same_label
    return tuple(
        Dense(matrix.astype(np.float32), bias.astype(np.float32))
        for matrix, bias in zip(weights, biases, strict=True)
    )


def _mode_weights(modes: Modes) -> Floats:
    """The modes' one angle must be the direction of the skeleton's axis."""
    embedding = ModeEmbedding(modes)
    direction = np.radians(modes.pose[:, modes.angular])
    pose = np.hstack([np.cos(direction), np.sin(direction), modes.pose[:, ~modes.angular]])
    encoding = LinearRegression().fit(pose, embedding.encode(modes.pose))
    by_label, by_pose, constant = np.split(embedding.mode_weights(), [len(embedding.labels), -1])
    rows = [
        LABEL_GAIN * by_label,
        POSE_GAIN * encoding.coef_.T @ by_pose,
        POSE_GAIN * (encoding.intercept_ @ by_pose + constant),
    ]
    return np.concatenate(rows, dtype=np.float32)


def keypoint_stage(
    network: Network, skeleton: Skeleton, modes: Modes, stream: SceneStream, scenes: int
) -> KeypointWeights:
    features, labels = _examples(network, skeleton, stream, scenes)
    return KeypointWeights(
        network=network,
        skeleton=skeleton,
        classifier=_fit_perceptron(features, labels, ModeEmbedding(modes).labels),
        mode_weights=_mode_weights(modes),
    )
