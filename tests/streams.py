"""A paced MJPEG stream on loopback, as a network camera serves one."""

import contextlib
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2


@contextlib.contextmanager
def serve(frames, rate=25, connections=2):
    """Gives a URL. Each connection sends the frames once and breaks; later ones are refused."""
    pictures, left = [cv2.imencode(".jpg", frame)[1].tobytes() for frame in frames], [connections]

    class Camera(BaseHTTPRequestHandler):
        def do_GET(self):
            left[0] -= 1
            if left[0] < 0:
                return self.send_error(503)
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            with contextlib.suppress(OSError):
                for picture in pictures:
                    head = "--frame\r\nContent-Type: image/jpeg\r\n"
                    head += f"Content-Length: {len(picture)}\r\n\r\n"
                    self.wfile.write(head.encode() + picture + b"\r\n")
                    time.sleep(1 / rate)
            return None

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Camera) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://user:secret@127.0.0.1:{server.server_port}/video?key=secret"
        server.shutdown()
