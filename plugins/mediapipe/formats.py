"""Results that read and print as MediaPipe's protocol buffers do."""

import textwrap
from dataclasses import dataclass, field, fields
from typing import Any


class _Message:
    __slots__ = ()

    def HasField(self, name: str) -> bool:
        """Hands have no visibility or presence."""
        return name not in ("visibility", "presence") and hasattr(self, name)

    def __repr__(self) -> str:
        own: Any = self
        lines = []
        for name in filter(self.HasField, (one.name for one in fields(own))):
            value = getattr(self, name)
            if isinstance(value, list):
                lines += [f"{name} {{\n{textwrap.indent(repr(part), '  ')}}}\n" for part in value]
            elif isinstance(value, str):
                lines.append(f'{name}: "{value}"\n')
            else:
                lines.append(f"{name}: {value:.9g}\n")
        return "".join(lines)


@dataclass(slots=True, repr=False)
class Landmark(_Message):
    x: float = 0.0
    y: float = 0.0
    z: float = 0.0
    visibility: float = 0.0
    presence: float = 0.0


@dataclass(slots=True, repr=False)
class LandmarkList(_Message):
    landmark: list[Landmark] = field(default_factory=list)


@dataclass(slots=True, repr=False)
class Classification(_Message):
    index: int
    score: float
    label: str


@dataclass(slots=True, repr=False)
class ClassificationList(_Message):
    classification: list[Classification]


NormalizedLandmark = Landmark
NormalizedLandmarkList = LandmarkList
