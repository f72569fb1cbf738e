"""A trained set of categories. What uses it is in `livedet.categories`."""

from dataclasses import dataclass, field
from typing import Self

from livedet.arrays import Strings
from livedet.boosting.ensemble import Ensemble
from livedet.errors import require
from livedet.io.files import PathLike
from livedet.model import archive, schema
from livedet.model.features import FeatureSettings
from livedet.model.layers import Shape
from livedet.model.network import Network

# The descriptors that need no network, and the values in each.
DESCRIPTOR_LENGTHS = {"hog": 13 * 12 * 12, "sobel": 128 * 128}
PRETRAINED = "pretrained"  # the descriptor that the index's own network gives


@dataclass(frozen=True)
class CategoryIndex:
    names: Strings
    descriptor: str
    ensemble: Ensemble
    features: FeatureSettings = field(default_factory=FeatureSettings)
    network: Network | None = None  # its one head, of one site, is the descriptor

    def __post_init__(self) -> None:
        require(self._gives(len(self.ensemble.mean)), "its features are unknown")
        categories = max(len(self.ensemble.votes), 2)  # two share one output
        require(self.names.shape == (categories,), "its names do not fit its learners")

    def _gives(self, length: int) -> bool:
        """Whether its descriptor has so many values."""
        if self.network is None:
            return DESCRIPTOR_LENGTHS.get(self.descriptor) == length
        heads = list(self.network.head_shapes.values())
        return self.descriptor == PRETRAINED and heads == [Shape(1, length)]

    def save(self, path: PathLike) -> None:
        archive.save(self, schema.INDEX, path)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        return archive.load(cls, schema.INDEX, path)
