"""The layout of model and index files, in the current format.

The names here are the file's, and do not follow the classes: if an attribute is renamed, give its
`Field` the new name as `attribute`. A new kind of layer or verifier only adds to a `OneOf`. Any
other change to a released format takes a new `VERSION`, and a step in `migrations`. Each class
documents its fields, and checks that their shapes agree.
"""

from typing import NamedTuple

import numpy as np

from livedet.boosting.ensemble import Ensemble, Kernel
from livedet.model.bank import Bank, BoxRegressor, Gate, Window
from livedet.model.calibration import Calibration
from livedet.model.classifier import Classifier
from livedet.model.codec import (
    FLAG,
    INTEGER,
    REAL,
    TEXT,
    Array,
    Field,
    ListOf,
    Maybe,
    Numbered,
    OneOf,
    Record,
)
from livedet.model.features import FeatureSettings
from livedet.model.layers import Convolution, Depthwise, MaxPool, Stepping, Sum
from livedet.model.modes import Modes
from livedet.model.network import Head, Network
from livedet.model.shapes import Shapes
from livedet.model.sizes import Sizes
from livedet.model.skeleton import Skeleton
from livedet.model.verifiers import (
    CascadeWeights,
    Dense,
    KernelBoostWeights,
    KeypointWeights,
    PretrainedWeights,
)
from livedet.simd.channelwise import DepthwiseFilters
from livedet.simd.convolution import Filters

VERSION = 2


class Document(NamedTuple):
    """A kind of file. It holds `version`, and its fields under its name."""

    name: str
    fields: tuple[Field, ...]


FEATURES = Record(
    FeatureSettings,
    Field("cell", INTEGER),
    Field("orientations", INTEGER),
    Field("channels", INTEGER),
    Field("levels_per_octave", INTEGER),
)
FILTERS = Record(
    Filters,
    Field("weights", Array(np.int8, 4)),
    Field("scale", Array(np.float32, 1)),
    Field("bias", Array(np.float32, 1)),
)
WINDOW = Record(
    Window,
    Field("rows", INTEGER),
    Field("columns", INTEGER),
    Field("margin", INTEGER, attribute="border"),
)
BOX_REGRESSOR = Record(
    BoxRegressor,
    Field("weights", Array(np.float32, 2)),
    Field("bias", Array(np.float32, 1)),
)
GATE = Record(
    Gate,
    Field("layers", ListOf(FILTERS)),
    Field("weight", REAL),
    Field("floor", REAL),
)
BANK = Record(
    Bank,
    Field("features", FEATURES),
    Field("window", WINDOW),
    Field("palette", Array(np.uint8, 3)),
    Field("components", FILTERS),
    Field("mixing", FILTERS),
    Field("gate", GATE),
    Field("boxes", Array(np.float32, 2)),
    Field("refit", Maybe(BOX_REGRESSOR), attribute="box_regressor"),
    Field("vote_overlap", REAL),
)
MODES = Record(
    Modes,
    Field("label", Array(np.str_, 1)),
    Field("pose", Array(np.float32, 2)),
    Field("masks", Array(np.uint8, 3)),
    Field("support", Array(np.float16, 2)),
    Field("origin", Array(np.str_, 1)),
    Field("origin_boxes", Array(np.float32, 2)),
    Field("pose_names", Array(np.str_, 1)),
    Field("angular", Array(np.bool_, 1)),
    Field("keypoints", Maybe(Array(np.float16, 3))),
)
CLASSIFIER = Record(
    Classifier,
    Field("weights", Array(np.float32, 4)),
    Field("bias", Array(np.float32, 1)),
    Field("mode_classes", Array(np.int64, 1)),
)
SIZES = Record(
    Sizes,
    Field("smallest_share", REAL),
    Field("largest_share", REAL),
    Field("smallest_pixels", REAL),
)
CALIBRATION = Record(
    Calibration,
    Field("slope", REAL),
    Field("offset", REAL),
    Field("threshold", REAL),
)

SOURCES = Field("sources", Numbered())
STEPPING = Record(
    Stepping,
    Field("stride", INTEGER),
    Field("pad_before", INTEGER),
    Field("pad_after", INTEGER),
)
DEPTHWISE_FILTERS = Record(
    DepthwiseFilters,
    Field("weights", Array(np.int8, 3)),
    Field("scale", Array(np.float32, 1)),
    Field("bias", Array(np.float32, 1)),
)
LAYER = OneOf(
    "kind",
    {
        "convolution": Record(
            Convolution, SOURCES, Field("filters", FILTERS), Field("stepping", STEPPING)
        ),
        "depthwise": Record(
            Depthwise, SOURCES, Field("filters", DEPTHWISE_FILTERS), Field("stepping", STEPPING)
        ),
        "sum": Record(Sum, SOURCES, Field("weights", Array(np.float32, 2))),
        "max-pool": Record(MaxPool, SOURCES),
    },
)
HEAD = Record(
    Head,
    Field("name", TEXT),
    Field("layer", INTEGER),
    Field("first", INTEGER),
    Field("channels", INTEGER),
)
NETWORK = Record(
    Network,
    Field("side", INTEGER),
    Field("context", REAL),
    Field("layers", ListOf(LAYER)),
    Field("heads", ListOf(HEAD)),
    Field("signed", Numbered()),
)

KERNEL = Record(
    Kernel,
    Field("name", TEXT),
    Field("gamma", REAL),
    Field("degree", INTEGER),
    Field("offset", REAL),
)
ENSEMBLE = Record(
    Ensemble,
    Field("kernel", KERNEL),
    Field("mean", Array(np.float32, 1)),
    Field("examples", Array(np.float32, 2)),
    Field("directions", Array(np.float32, 2)),
    Field("offsets", Array(np.float32, 1)),
    Field("votes", Array(np.float32, 3)),
)

SKELETON = Record(
    Skeleton,
    Field("names", Array(np.str_, 1)),
    Field("bones", Array(np.int64, 2)),
    Field("limbs", Array(np.int64, 2)),
    Field("radii", Array(np.float32, 1)),
    Field("axis", Array(np.int64, 1)),
    Field("box_padding", REAL),
)
DENSE = Record(Dense, Field("weights", Array(np.float32, 2)), Field("bias", Array(np.float32, 1)))
SHAPES = Record(
    Shapes,
    Field("labels", Array(np.str_, 1)),
    Field("mean", Array(np.float32, 1)),
    Field("projection", Array(np.float32, 2)),
    Field("centres", Array(np.float32, 2)),
    Field("weights", Array(np.float32, 2)),
    Field("gamma", REAL),
    Field("reach", REAL),
)
KEYPOINT_STAGE = Record(
    KeypointWeights,
    Field("network", NETWORK),
    Field("skeleton", SKELETON),
    Field("classifier", ListOf(DENSE)),
    Field("mode_weights", Array(np.float32, 2)),
    Field("shapes", Maybe(SHAPES)),
)
CASCADE = Record(
    CascadeWeights,
    Field("first_stage", NETWORK),
    Field("second_stage", NETWORK),
    Field("mode_weights", Array(np.float32, 2)),
    Field("keypoint_stage", Maybe(KEYPOINT_STAGE)),
    Field("mirrors", FLAG),
)
KERNEL_BOOST = Record(KernelBoostWeights, Field("ensemble", ENSEMBLE))
PRETRAINED = Record(
    PretrainedWeights,
    Field("first_stage", NETWORK),
    Field("second_stage", NETWORK),
    Field("mode_classes", Array(np.int64, 1)),
    Field("passed", REAL),
)
VERIFIER = OneOf(
    "name", {"network": CASCADE, "kernel-boost": KERNEL_BOOST, "pretrained": PRETRAINED}
)

MODEL = Document(
    "model",
    (
        Field("bank", BANK),
        Field("modes", MODES),
        Field("sizes", SIZES),
        Field("bank_calibration", CALIBRATION),
        Field("verifier", Maybe(VERIFIER)),
        Field("verifier_calibration", CALIBRATION),
        Field("classifier", Maybe(CLASSIFIER)),
        Field("white_balance", FLAG),
    ),
)
INDEX = Document(
    "index",
    (
        Field("names", Array(np.str_, 1)),
        Field("descriptor", TEXT),
        Field("features", FEATURES),
        Field("ensemble", ENSEMBLE),
        Field("network", Maybe(NETWORK)),
    ),
)
