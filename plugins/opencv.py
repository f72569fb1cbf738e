"""A stage for any OpenCV loop."""

from typing import Any

from numpy.typing import NDArray

import livedet

Frame = NDArray[Any]  # uint8 grey, BGR or BGRA; OpenCV's stubs do not promise the dtype


class Stage:
    """Call it on each frame of one video. It tracks, draws in place, and returns the frame.

    Args:
        detector: By default, the hand detector. Stages may share one.
        draw: False leaves the frame as it is.
        roi: The x, y, width and height of the only part to search, as `cv2.selectROI` gives.

    Attributes:
        detections: Those of the last frame, in the whole frame's pixels.
    """

    def __init__(
        self,
        detector: livedet.Detector | None = None,
        *,
        draw: bool = True,
        roi: tuple[int, int, int, int] | None = None,
    ) -> None:
        if roi is not None and (len(roi) != 4 or min(roi[2:]) <= 0):
            raise livedet.LivedetError(
                f"roi must be x, y, width and height, with an area, not {roi}"
            )
        self._tracker = livedet.Tracker(detector)
        self.draw = draw
        self.roi = roi
        self.detector = self._tracker.detector
        self.reset()

    def reset(self) -> None:
        """Forget the tracks, before another video."""
        self._tracker.reset()
        self.detections = livedet.Detections.empty()

    def __call__(self, frame: Frame, time: float | None = None) -> Frame:
        """`time` is in seconds; give it where frames are dropped or unevenly spaced."""
        if self.roi is None or getattr(frame, "ndim", 0) < 2:  # the tracker explains a bad frame
            self.detections = self._tracker(frame, time)
        else:
            x, y, width, height = map(round, self.roi)
            left = max(x, 0)
            top = max(y, 0)
            right = max(x + width, 0)
            bottom = max(y + height, 0)
            found = self._tracker(frame[top:bottom, left:right], time)
            self.detections = found.moved(left, top, (frame.shape[1], frame.shape[0]))
        return livedet.draw(frame, self.detections) if self.draw else frame
