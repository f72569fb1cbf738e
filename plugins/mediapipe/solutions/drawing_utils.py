"""Drawing landmarks as MediaPipe does. Colours are BGR."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import cv2
from numpy.typing import NDArray

import livedet
from livedet.plugins.mediapipe.formats import LandmarkList

Colour = tuple[int, int, int]
Connection = tuple[int, int]
WHITE_COLOR = (224, 224, 224)
BLACK_COLOR = (0, 0, 0)
RED_COLOR = (0, 0, 255)
GREEN_COLOR = (0, 128, 0)
BLUE_COLOR = (255, 0, 0)


@dataclass
class DrawingSpec:
    color: Colour = WHITE_COLOR
    thickness: int = 2
    circle_radius: int = 2


_RED = DrawingSpec(RED_COLOR)
_WHITE = DrawingSpec()
_THICK_RED = DrawingSpec(RED_COLOR, 5)
_THICK_BLACK = DrawingSpec(BLACK_COLOR, 5)


def _normalized_to_pixel_coordinates(
    normalized_x: float, normalized_y: float, image_width: int, image_height: int
) -> tuple[int, int] | None:
    """None outside the picture. It is private in MediaPipe, but many programs call it."""
    if not (0 <= normalized_x <= 1 and 0 <= normalized_y <= 1):
        return None
    x = min(math.floor(normalized_x * image_width), image_width - 1)
    y = min(math.floor(normalized_y * image_height), image_height - 1)
    return x, y


def _spec_for(specs: DrawingSpec | Mapping[Any, DrawingSpec], key: object) -> DrawingSpec:
    return specs[key] if isinstance(specs, Mapping) else specs


def draw_landmarks(
    image: NDArray[Any],
    landmark_list: LandmarkList | None,
    connections: Collection[Connection] | None = None,
    landmark_drawing_spec: DrawingSpec | Mapping[int, DrawingSpec] | None = _RED,
    connection_drawing_spec: DrawingSpec | Mapping[Connection, DrawingSpec] = _WHITE,
    is_drawing_landmarks: bool = True,
) -> None:
    """In place. Landmarks outside the picture are left out, with their connections."""
    if not landmark_list:
        return
    height, width, channels = image.shape
    if channels != 3:
        raise ValueError("Input image must contain three channel bgr data.")
    points = [
        _normalized_to_pixel_coordinates(one.x, one.y, width, height)
        for one in landmark_list.landmark
    ]
    for connection in connections or ():
        if not all(0 <= number < len(points) for number in connection):
            raise ValueError(f"The connection {connection} names a landmark that is not there.")
        start, end = (points[number] for number in connection)
        if start and end:
            spec = _spec_for(connection_drawing_spec, connection)
            cv2.line(image, start, end, spec.color, spec.thickness)
    if is_drawing_landmarks and landmark_drawing_spec:
        for number, point in enumerate(points):
            if point:
                spec = _spec_for(landmark_drawing_spec, number)
                rim = max(spec.circle_radius + 1, int(1.2 * spec.circle_radius))
                cv2.circle(image, point, rim, WHITE_COLOR, spec.thickness)
                cv2.circle(image, point, spec.circle_radius, spec.color, spec.thickness)


def plot_landmarks(
    landmark_list: LandmarkList | None,
    connections: Collection[Connection] | None = None,
    landmark_drawing_spec: DrawingSpec = _THICK_RED,
    connection_drawing_spec: DrawingSpec = _THICK_BLACK,
    elevation: int = 10,
    azimuth: int = 10,
) -> None:
    """Show world landmarks in three dimensions, with matplotlib."""
    if not landmark_list:
        return
    pyplot = livedet.import_extra("matplotlib.pyplot", "reports")
    axes = pyplot.figure(figsize=(10, 10)).add_subplot(projection="3d")
    axes.view_init(elevation, azimuth)
    points = [(-one.z, one.x, -one.y) for one in landmark_list.landmark]

    def style(spec: DrawingSpec) -> dict[str, Any]:
        return {"color": [level / 255 for level in spec.color[::-1]], "linewidth": spec.thickness}

    axes.scatter(*zip(*points, strict=True), **style(landmark_drawing_spec))
    for start, end in connections or ():
        axes.plot(*zip(points[start], points[end], strict=True), **style(connection_drawing_spec))
    pyplot.show()
