"""A trained set of categories. What uses it is in `livedet.categories`."""

from dataclasses import dataclass, field
from typing import Self

from livedet.arrays import Strings
from livedet.boosting.ensemble import Ensemble
from livedet.errors import require
from livedet.io.files import PathLike
from livedet.model import archive, schema
from livedet.model.features import FeatureSettings

# The descriptors that an index may name, and the values in each.
DESCRIPTOR_LENGTHS = {"hog": 13 * 12 * 12, "sobel": 128 * 128}


@dataclass(frozen=True)
class CategoryIndex:
    names: Strings
    descriptor: str
    ensemble: Ensemble
    features: FeatureSettings = field(default_factory=FeatureSettings)

    def __post_init__(self) -> None:
        known = DESCRIPTOR_LENGTHS.get(self.descriptor) == len(self.ensemble.mean)
        require(known, "its features are unknown")
        categories = max(len(self.ensemble.votes), 2)  # two share one output
        require(self.names.shape == (categories,), "its names do not fit its learners")

    def save(self, path: PathLike) -> None:
        archive.save(self, schema.INDEX, path)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        return archive.load(cls, schema.INDEX, path)
