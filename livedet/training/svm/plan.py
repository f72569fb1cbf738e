"""What a bank is to be, and how much it learns from."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from livedet.features.colour import Palette
from livedet.model.bank import USUAL_VOTE_OVERLAP, Window
from livedet.model.features import FeatureSettings
from livedet.model.sizes import Sizes


@dataclass(frozen=True, kw_only=True)
class Plan:
    window: Window
    palette: Palette
    sizes: Sizes
    pose: Sequence[tuple[str, bool]]  # each parameter's name, and whether it wraps
    cost: float  # the SVM's C
    example_scenes: int
    mined_scenes: int  # a round
    mistakes: int  # the most that are taken from one scene
    rounds: int  # of the bootstrap
    mining_modes: int  # detectors whose mistakes are sought, in a round
    context: int  # cells by which a mask grows; with few, any patch of the right texture passes
    features: FeatureSettings = field(default_factory=FeatureSettings)
    vote_overlap: float = USUAL_VOTE_OVERLAP
