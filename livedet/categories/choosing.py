"""Which descriptor to train with: the pretrained network's, wherever that can be had."""

import numpy as np

from livedet.categories.descriptors import BUILT_IN, HOG, Descriptor, network_descriptor
from livedet.io.files import PathLike
from livedet.pretrained.features import Features, Tap, View
from livedet.pretrained.fetching import OfflineError
from livedet.pretrained.mobilenet import load_backbone

# The last layer's mean, at the size that the network learnt on. Smaller crops make more mistakes.
WHOLE_PICTURE = View(side=224, context=1.0, taps=(Tap("top", pool=0),))


def pretrained_descriptor(place: PathLike | None = None) -> Descriptor:
    """`place` is as for `load_backbone`, which raises `OfflineError`."""
    features = Features(load_backbone(place), WHOLE_PICTURE)
    identity = np.eye(features.length, dtype=np.float32)
    zeros = np.zeros(features.length, np.float32)
    return network_descriptor(features.under_heads(identity, bias=zeros, usual=zeros))


def choose_descriptor(name: str | None, place: PathLike | None) -> tuple[Descriptor, list[str]]:
    """With any lines for the user. Only where no `name` is asked for may HOG stand in."""
    if name in BUILT_IN:
        return BUILT_IN[name], []
    try:
        return pretrained_descriptor(place), []
    except OfflineError as error:
        if name:
            raise
        return HOG, [f"trained on HOG features, which are less accurate: {error}"]
