"""Cameras and streams, which do not wait: a reader that falls behind them loses frames."""

import contextlib
import math
import threading
import time
from collections.abc import Callable, Iterator

import cv2

from livedet.errors import LivedetError
from livedet.io.video.converter import fit
from livedet.io.video.source import Shot, Source

RETRY_EVERY = 0.5  # seconds
# Frames that come in a burst, as a playlist's segments do, wait for the reader for as long as they
# would take to play at this speed. It is above 1, so that any delay is worked off.
CATCH_UP = 1.1
FIRST_WAIT = 1.0  # seconds that a reader has to get ready
LONGEST_WAIT = 2.0  # seconds that a quick reader can save up against a hiccup


class Camera(Source):
    """One connection to a camera, by its index or its device."""

    def __init__(self, device: int | str) -> None:
        super().__init__(f"camera {device}", live=True, clocked=False, selfie=True)
        self._capture = cv2.VideoCapture(device)
        if not self._capture.isOpened():
            raise LivedetError(f"cannot open {self.name}: it is absent, in use or not allowed")

    def __iter__(self) -> Iterator[Shot]:
        number = 0
        began = None
        while not self.stop.is_set() and (picture := self._capture.read()[1]) is not None:
            now = time.monotonic()
            began = began or now
            yield Shot(number, now - began, picture)
            number += 1

    def close(self) -> None:
        self._capture.release()


class Live(Source):
    """Reads a connection on a thread of its own, and makes a new one when that breaks."""

    def __init__(
        self, first: Source, connect: Callable[[], Source], patience: float, end: float = math.inf
    ) -> None:
        """It gives up `patience` seconds after a break, and stops at the time `end`."""
        super().__init__(
            first.name,
            rate=first.rate,
            live=True,
            repeatable=False,
            clocked=first.clocked,
            selfie=first.selfie,
        )
        self._connect = connect
        self._patience = patience
        self._end = end
        self._last: Shot | None = None  # the latest that has come
        self._waiting: Shot | None = None  # the same, until the reader takes it
        self._due = time.monotonic() + FIRST_WAIT  # until when a waiting shot is spared
        self._changed = threading.Condition()
        self._ended = False
        self._error: Exception | None = None
        self._thread = threading.Thread(target=self._receive, args=(first,), daemon=True)
        self._thread.start()

    def close(self) -> None:
        self.stop.set()
        with self._changed:
            self._changed.notify_all()
        self._thread.join(1)  # a stalled camera is left behind

    def __iter__(self) -> Iterator[Shot]:
        while not self.stop.is_set():
            with self._changed:
                self._changed.wait_for(lambda: self._waiting is not None or self._ended, 0.1)
                shot = self._waiting
                self._waiting = None
                ended = self._ended
                self._changed.notify_all()
            if shot:
                yield shot
            elif self._error:
                raise self._error
            elif ended:
                return

    def _receive(self, first: Source) -> None:
        try:
            self._follow(first)
        except Exception as error:
            self._error = error
        with self._changed:
            self._ended = True
            self._changed.notify_all()

    def _follow(self, first: Source) -> None:
        """Relay one connection after another, until the source turns out to have finished."""
        link: Source | None = first
        losses: list[str] = []  # of the last connection that gave frames
        broke = time.monotonic()
        while link:
            before = self._last
            with contextlib.suppress(LivedetError), link:
                if (link is first or link.live) and self._relay(link):
                    return
            if not link.live:
                self.losses += losses + link.losses
                return
            if self._last is not before:
                losses = link.losses
                broke = time.monotonic()
            link = self._reconnect(broke + self._patience)

    def _reconnect(self, deadline: float) -> Source | None:
        while time.monotonic() <= deadline and not self.stop.wait(RETRY_EVERY):
            with contextlib.suppress(LivedetError):
                return self._connect()
        if not self.stop.is_set():
            when = f"at {self._last.time:.1f} s" if self._last else "at once"
            self.losses.append(f"it stopped {when} and did not come back")
        return None

    def _relay(self, link: Source) -> bool:
        """Pass on a connection's shots, on one clock and at one size. True once `end` has come."""
        link.stop = self.stop
        link.audio = None
        shift = None
        for shot in link:
            now = time.monotonic()
            last = self._last
            if shift is None:
                shift = last.time + max(now - last.arrived, 1e-3) - shot.time if last else 0
            if shot.time + shift >= self._end:
                return True
            picture = fit(shot.picture, last.picture.shape[1::-1]) if last else shot.picture
            number = last.number + 1 if last else shot.number
            self._offer(Shot(number, shot.time + shift, picture, (), now, float(1 / self.rate)))
        return False

    def _offer(self, shot: Shot) -> None:
        """Replace the waiting shot, once that has been taken or has had its turn."""
        with self._changed:
            if self.clocked and (last := self._last):
                due = max(self._due, last.arrived) + (shot.time - last.time) / CATCH_UP
                self._due = min(due, last.arrived + LONGEST_WAIT)
            self._changed.wait_for(
                lambda: self._waiting is None or self.stop.is_set(), self._due - time.monotonic()
            )
            self.dropped += self._waiting is not None
            self._waiting = self._last = shot
            self._changed.notify_all()
