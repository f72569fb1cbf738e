"""MediaPipe's colours for a hand: one for the palm, and one for each digit."""

from livedet.plugins.mediapipe.solutions.drawing_utils import Connection, DrawingSpec
from livedet.plugins.mediapipe.solutions.hands import HandLandmark
from livedet.plugins.mediapipe.solutions.hands_connections import (
    HAND_CONNECTIONS,
    HAND_PALM_CONNECTIONS,
)

PALM_DOTS = (48, 48, 255)  # BGR
PALM_LINES = (128, 128, 128)
DIGITS = ((180, 229, 255), (128, 64, 128), (0, 204, 255), (48, 255, 48), (192, 101, 21))


def get_default_hand_landmarks_style() -> dict[int, DrawingSpec]:
    styles = {}
    for landmark in HandLandmark:
        digit, joint = divmod(landmark - 1, 4)
        colour = DIGITS[digit] if landmark and joint else PALM_DOTS
        styles[int(landmark)] = DrawingSpec(colour, thickness=-1, circle_radius=5)
    return styles


def get_default_hand_connections_style() -> dict[Connection, DrawingSpec]:
    styles = {(start, end): DrawingSpec(DIGITS[start // 4]) for start, end in HAND_CONNECTIONS}
    return styles | {bone: DrawingSpec(PALM_LINES, thickness=3) for bone in HAND_PALM_CONNECTIONS}
