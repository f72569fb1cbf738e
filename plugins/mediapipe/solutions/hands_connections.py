"""The pairs of landmarks that are drawn joined."""

HAND_PALM_CONNECTIONS = ((0, 1), (0, 5), (9, 13), (13, 17), (5, 9), (0, 17))
_DIGITS = [tuple((base + i, base + i + 1) for i in range(3)) for base in range(1, 21, 4)]
(
    HAND_THUMB_CONNECTIONS,
    HAND_INDEX_FINGER_CONNECTIONS,
    HAND_MIDDLE_FINGER_CONNECTIONS,
    HAND_RING_FINGER_CONNECTIONS,
    HAND_PINKY_FINGER_CONNECTIONS,
) = _DIGITS
HAND_CONNECTIONS = frozenset(HAND_PALM_CONNECTIONS).union(*_DIGITS)
