"""Real-time object detection on a CPU, with a trainer for your own objects."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from livedet.errors import describe_error

if TYPE_CHECKING:
    from livedet.boosting.estimator import KernelBoostClassifier as KernelBoostClassifier
    from livedet.detection.detections import Detections as Detections
    from livedet.detection.detector import Detector as Detector
    from livedet.drawing.annotate import draw as draw
    from livedet.errors import LivedetError as LivedetError
    from livedet.errors import import_extra as import_extra
    from livedet.io.tables import TableWriter as TableWriter
    from livedet.io.video.converter import FrameConverter as FrameConverter
    from livedet.io.video.opening import open_source as open_source
    from livedet.io.video.source import Shot as Shot
    from livedet.model.model import Model as Model
    from livedet.pipeline.exporters import Footage as Footage
    from livedet.pipeline.finding import track as track
    from livedet.tracking.tracker import Tracker as Tracker
    from livedet.training.trainer import train as train

__version__ = "1.1.0.dev0"

# Each name is imported at its first use, so that detecting never waits for scikit-learn or PyAV.
_HOMES = {
    "Detections": "detection.detections",
    "Detector": "detection.detector",
    "Footage": "pipeline.exporters",
    "FrameConverter": "io.video.converter",
    "KernelBoostClassifier": "boosting.estimator",
    "LivedetError": "errors",
    "Model": "model.model",
    "Shot": "io.video.source",
    "TableWriter": "io.tables",
    "Tracker": "tracking.tracker",
    "draw": "drawing.annotate",
    "import_extra": "errors",
    "open_source": "io.video.opening",
    "track": "pipeline.finding",
    "train": "training.trainer",
}
__all__ = list(_HOMES)

# In a checkout, `plugins` and `weights` lie beside this package; an install puts them inside.
if not Path(__file__).with_name("weights").exists():
    __path__.append(str(Path(__file__).parents[1]))


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'livedet' has no attribute {name!r}")
    try:
        globals()[name] = getattr(import_module(f"livedet.{_HOMES[name]}"), name)
    except ImportError as error:
        raise ImportError(describe_error(error), name=error.name) from error
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
