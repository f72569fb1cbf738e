"""Tables, timing and the peers."""

import os
import pickle
import subprocess
import sys
import time
from pathlib import Path

PEERS = os.environ.get(
    "LIVEDET_PEERS"
)  # a Python that has mediapipe==0.10.21, ai-edge-litert and dlib


def row(*cells):
    print(
        "|",
        " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells),
        "|",
        flush=True,
    )


def heading(*names):
    print()
    row(*names)
    row(*["---"] * len(names))


def seconds(work, rounds=3):
    """The best of several runs."""
    times = []
    for _ in range(rounds):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return min(times)


def peer(name, *arguments):
    """Call a function of `peers.py` in the peers' environment, which has another NumPy."""
    if not PEERS:
        sys.exit(
            "set LIVEDET_PEERS to a Python that has mediapipe==0.10.21, ai-edge-litert and dlib"
        )
    done = subprocess.run(
        [PEERS, Path(__file__).with_name("peers.py"), name],
        input=pickle.dumps(arguments),
        env={name: value for name, value in os.environ.items() if name != "PYTHONPATH"},
        capture_output=True,
    )
    if done.returncode:
        sys.exit(done.stderr.decode())
    return pickle.loads(done.stdout)


def packed(picture):
    return picture.shape, picture.tobytes()


def choose(*experiments):
    """Run those that the command line names, or all."""
    for experiment in experiments:
        if experiment.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            experiment()
