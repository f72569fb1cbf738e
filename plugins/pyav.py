"""Detection over PyAV's frames."""

from collections.abc import Iterable, Iterator

import av

import livedet
from livedet.plugins.opencv import Stage


def annotate(
    frames: Iterable[av.VideoFrame],
    stage: Stage | None = None,
    stream: av.VideoStream | None = None,
) -> Iterator[tuple[av.VideoFrame, livedet.Detections]]:
    """For each frame, an upright annotated one with the same timestamp, and its detections.

    Give the frames' `stream` if its pixels may not be square.
    """
    stage = stage or Stage()
    convert = livedet.FrameConverter(stream)
    for frame in frames:
        picture = stage(convert(frame), frame.time)
        annotated = av.VideoFrame.from_ndarray(picture, "bgr24")
        annotated.pts = frame.pts
        annotated.duration = frame.duration
        if frame.time_base:
            annotated.time_base = frame.time_base
        yield annotated, stage.detections
