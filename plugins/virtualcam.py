"""The annotated picture as a virtual camera, for OBS and video calls."""

import contextlib
from types import ModuleType
from typing import Any

import livedet
from livedet.plugins.opencv import Stage


def broadcast(source: str = "0", stage: Stage | None = None, **camera: Any) -> int:
    """Send a source until it ends, and return the number of frames.

    `source` is what `livedet run` takes. Other keywords go to `pyvirtualcam.Camera`.
    """
    pyvirtualcam = livedet.import_extra("pyvirtualcam", "virtualcam")
    stage = stage or Stage()
    with contextlib.ExitStack() as stack:
        frames = stack.enter_context(livedet.open_source(source))
        output = None
        sent = 0
        for shot in frames:
            if output is None:
                opened = _open_camera(pyvirtualcam, shot, float(frames.rate), camera)
                output = stack.enter_context(opened)
            output.send(stage(shot.picture, shot.time))
            sent += 1
            if not frames.live:
                output.sleep_until_next_frame()
    return sent


def _open_camera(
    pyvirtualcam: ModuleType, first: livedet.Shot, rate: float, options: dict[str, Any]
) -> Any:
    height, width = first.picture.shape[:2]
    try:
        return pyvirtualcam.Camera(width, height, rate, fmt=pyvirtualcam.PixelFormat.BGR, **options)
    except RuntimeError as error:
        cause = " ".join(str(error).split())
        raise livedet.LivedetError(
            f"no virtual camera; install OBS, or v4l2loopback on Linux ({cause})"
        ) from error
