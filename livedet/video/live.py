"""Cameras and streams, which do not wait: the newest frame is always the next."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator

import cv2

from livedet.errors import LivedetError
from livedet.video.converter import fit
from livedet.video.source import Shot, Source

RETRY_EVERY = 0.5  # seconds


class Camera(Source):
    """One connection to a camera, by its index or its device."""

    def __init__(self, device: int | str) -> None:
        super().__init__(f"camera {device}", selfie=True)
        self._capture = cv2.VideoCapture(device)
        if not self._capture.isOpened():
            raise LivedetError(f"cannot open {self.name}: it is absent, in use or not allowed")

    def __iter__(self) -> Iterator[Shot]:
        number, began = 0, time.monotonic()
        while not self.stop.is_set() and (picture := self._capture.read()[1]) is not None:
            yield Shot(number, time.monotonic() - began, picture)
            number += 1

    def close(self) -> None:
        self._capture.release()


class Live(Source):
    """Reads a connection on a thread of its own, and makes a new one when that breaks."""

    def __init__(self, first: Source, connect: Callable[[], Source], patience: float) -> None:
        """It gives up after `patience` seconds without a frame."""
        super().__init__(first.name, rate=first.rate, live=True, selfie=first.selfie)
        self._connect, self._patience = connect, patience
        self._newest: Shot | None = None
        self._changed, self._ended = threading.Condition(), False
        self._thread = threading.Thread(target=self._receive, args=(first,), daemon=True)
        self._thread.start()

    def close(self) -> None:
        self.stop.set()
        self._thread.join(1)  # a stalled connection is left to time out

    def _receive(self, first: Source) -> None:
        try:
            for shot in self._shots(first):
                with self._changed:
                    self.dropped += self._newest is not None
                    self._newest = shot
                    self._changed.notify()
        finally:
            self._ended = True

    def _shots(self, source: Source | None) -> Iterator[Shot]:
        """The shots of every connection, on one clock and at one size."""
        last, heard = None, time.monotonic()
        while not self.stop.is_set():
            with contextlib.suppress(LivedetError), source or self._connect() as link:
                link.stop, link.audio, shift = self.stop, None, None
                for shot in link:
                    now = time.monotonic()
                    if shift is None:
                        shift = (last.time + max(now - heard, 1e-3) if last else 0) - shot.time
                    picture = fit(shot.picture, last.picture.shape[1::-1]) if last else shot.picture
                    last = Shot(last.number + 1 if last else 0, shot.time + shift, picture, (), now)
                    heard = now
                    yield last
            source = None
            if time.monotonic() - heard > self._patience:
                when = f"at {last.time:.1f} s" if last else "at once"
                self.losses.append(f"it stopped {when} and did not come back")
                return
            self.stop.wait(RETRY_EVERY)

    def __iter__(self) -> Iterator[Shot]:
        while not self.stop.is_set():
            with self._changed:
                ended = self._ended
                self._changed.wait_for(lambda: self._newest is not None, 0.1)
                shot, self._newest = self._newest, None
            if shot:
                yield shot
            elif ended:
                return
