"""Cameras and streams, which do not wait: a reader that falls behind them loses frames."""

import contextlib
import math
import threading
import time
from collections.abc import Callable, Iterator

import cv2

from livedet.errors import LivedetError
from livedet.io.frames import size_of
from livedet.io.video.converter import fit
from livedet.io.video.source import Shot, Source

RETRY_EVERY = 0.5  # seconds
# Frames that come in a burst, as a playlist's segments do, wait for the reader for as long as they
# would take to play at this speed. It is above 1, so that any delay is worked off.
CATCH_UP = 1.1
FIRST_WAIT = 1.0  # seconds that a reader has to get ready
LONGEST_WAIT = 2.0  # seconds that a quick reader can save up against a hiccup
STOP_POLL = 0.1  # seconds between a waiting reader's looks at `stop`
SHORTEST_BREAK = 1e-3  # seconds between two connections' frames, so that times always rise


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
        while not self.stop.is_set():
            _, picture = self._capture.read()
            if picture is None:
                return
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
                self._changed.wait_for(lambda: self._waiting is not None or self._ended, STOP_POLL)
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
        connection: Source | None = first
        losses: list[str] = []  # of the last connection that gave frames
        broke_at = time.monotonic()
        while connection:
            before = self._last
            with contextlib.suppress(LivedetError), connection:
                # A later connection that is not live would only repeat what has been relayed.
                has_news = connection is first or connection.live
                if has_news and self._relay(connection):
                    return
            if not connection.live:
                self.losses += losses + connection.losses
                return
            if self._last is not before:
                losses = connection.losses
                broke_at = time.monotonic()
            connection = self._reconnect(broke_at + self._patience)

    def _reconnect(self, deadline: float) -> Source | None:
        while time.monotonic() <= deadline and not self.stop.wait(RETRY_EVERY):
            with contextlib.suppress(LivedetError):
                return self._connect()
        if not self.stop.is_set():
            when = f"at {self._last.time:.1f} s" if self._last else "at once"
            self.losses.append(f"it stopped {when} and did not come back")
        return None

    def _relay(self, connection: Source) -> bool:
        """Pass on a connection's shots, on one clock and at one size. True once `end` has come."""
        connection.stop = self.stop
        connection.audio = None
        shift = None  # from the connection's clock to this source's
        for shot in connection:
            now = time.monotonic()
            last = self._last
            if shift is None:
                shift = 0.0
                if last:
                    outage = max(now - last.arrived, SHORTEST_BREAK)
                    shift = last.time + outage - shot.time
            if shot.time + shift >= self._end:
                return True
            relayed = Shot(
                number=last.number + 1 if last else shot.number,
                time=shot.time + shift,
                picture=fit(shot.picture, size_of(last.picture)) if last else shot.picture,
                arrived=now,
                duration=float(1 / self.rate),
            )
            self._offer(relayed)
        return False

    def _offer(self, shot: Shot) -> None:
        """Replace the waiting shot, once that has been taken or has had its turn."""
        with self._changed:
            last = self._last
            if self.clocked and last:
                due = max(self._due, last.arrived) + (shot.time - last.time) / CATCH_UP
                self._due = min(due, last.arrived + LONGEST_WAIT)
            timeout = self._due - time.monotonic()
            self._changed.wait_for(lambda: self._waiting is None or self.stop.is_set(), timeout)
            if self._waiting is not None:
                self.dropped += 1
            self._waiting = shot
            self._last = shot
            self._changed.notify_all()
