"""Servers on loopback: a network camera, a web server's files, and a live playlist."""

import contextlib
import itertools
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2


@contextlib.contextmanager
def _serving(answer):
    """Gives the address of a server that calls `answer(request)` for each GET."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            with contextlib.suppress(OSError):
                answer(self)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def _send(request, data, length=True):
    request.send_response(200)
    if length:
        request.send_header("Content-Length", len(data))
    request.end_headers()
    request.wfile.write(data)


@contextlib.contextmanager
def serve(frames, rate=25, connections=2, stall=False):
    """A paced MJPEG camera's URL. Later connections than `connections` are refused.

    Each one sends the frames once, and then breaks, or with `stall` stays open and silent.
    """
    pictures = [cv2.imencode(".jpg", frame)[1].tobytes() for frame in frames]
    left = connections
    over = threading.Event()

    def answer(request):
        nonlocal left
        left -= 1
        if left < 0:
            request.send_error(503)
            return
        request.send_response(200)
        request.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        request.end_headers()
        for picture in pictures:
            head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(picture)}\r\n\r\n"
            request.wfile.write(head.encode() + picture + b"\r\n")
            time.sleep(1 / rate)
        if stall:
            over.wait()

    with _serving(answer) as address:
        try:
            yield f"http://user:secret@{address}/video?key=secret"
        finally:
            over.set()


@contextlib.contextmanager
def serve_file(path, length=True, cuts=()):
    """The first responses hold only the shares `cuts`. Without `length`, none states its own."""
    data = path.read_bytes()
    cut_short = [data[: int(len(data) * share)] for share in cuts]
    bodies = itertools.chain(cut_short, itertools.repeat(data))
    with _serving(lambda request: _send(request, next(bodies), length)) as address:
        yield f"http://{address}/{path.name}"


@contextlib.contextmanager
def serve_playlist(segments, seconds, outage=None, restart=False):
    """Live HLS: one more of the files appears each `seconds`, and then the playlist ends.

    The playlist is refused for a second when segment number `outage` is due. After a `restart` it
    lists only the segments from that one on.
    """
    began = None

    def answer(request):
        nonlocal began
        if not request.path.endswith(".m3u8"):
            _send(request, segments[int(request.path.strip("/.ts"))].read_bytes())
            return
        began = began or time.monotonic()
        elapsed = time.monotonic() - began
        newest = min(int(elapsed / seconds), len(segments) - 1)
        if outage and 0 <= elapsed - outage * seconds < 1:
            request.send_error(503)
            return
        lines = ["#EXTM3U", f"#EXT-X-TARGETDURATION:{seconds}", "#EXT-X-MEDIA-SEQUENCE:0"]
        oldest = outage if restart and newest >= outage else 0
        for number in range(oldest, newest + 1):
            lines += [f"#EXTINF:{seconds},", f"{number}.ts"]
        if newest == len(segments) - 1:
            lines.append("#EXT-X-ENDLIST")
        _send(request, "\n".join([*lines, ""]).encode())

    with _serving(answer) as address:
        yield f"http://{address}/live.m3u8"
