"""What can be chosen about training."""

from dataclasses import dataclass

from livedet.errors import LivedetError
from livedet.io.files import PathLike
from livedet.training.svm.kernels import Distance

KERNELS = ("auto", "hog", "chamfer", "pretrained", "pose")
VERIFIERS = ("auto", "none", "pretrained", "kernel-boost", "network")
MOST = {"prototypes": 4096, "eta": 1000, "rank": 1024, "cost": 1e6, "modes": 8000, "effort": 1000}


@dataclass(frozen=True)
class Settings:
    """`livedet.train` takes these as keywords. None means that the data decide."""

    kernel: str | Distance = "auto"  # within-class: by pose if there is one, else by HOG
    prototypes: int | None = None  # embed by the distances to so many examples
    eta: float | None = None  # higher makes modes share less; distances are over their median
    rank: int = 24  # of the within-class kernel's factor; a higher eta needs more
    cost: float | None = None  # the SVM's C, on windows of unit mean length
    modes: int | None = None
    verifier: str = "auto"  # one of `VERIFIERS`
    pretrained: PathLike | None = None  # the folder with the pretrained network, if not the hub's
    mirror: bool | None = None  # also learn mirror images; by default unless labels or poses differ
    colour: bool | None = None
    effort: float = 1.0  # scales the number of augmented scenes, and so the time
    seed: int = 0
    progress: bool = True

    def __post_init__(self) -> None:
        if not callable(self.kernel) and self.kernel not in KERNELS:
            raise LivedetError(f"the kernels are {', '.join(KERNELS)}, not {self.kernel!r}")
        if self.verifier not in VERIFIERS:
            raise LivedetError(f"the verifiers are {', '.join(VERIFIERS)}, not {self.verifier!r}")
        for name, most in MOST.items():
            value = getattr(self, name)
            if value is not None and not 0 < value <= most:
                raise LivedetError(f"{name} must be above 0 and at most {most:g}, not {value}")
