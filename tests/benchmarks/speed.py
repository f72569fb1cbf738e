"""Every interface beside its peer. Run it on a quiet machine."""

import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import av
import cv2
import numpy as np
from samples import DATA, command, write_video

import livedet
from benchmarks.common import PEERS, choose, heading, packed, peer, row, seconds
from livedet.io.pictures import read_picture
from livedet.io.video.converter import fit
from livedet.io.video.writer import X264
from livedet.plugins.mediapipe.solutions.hands import Hands
from livedet.plugins.opencv import Stage
from livedet.simd.convolution import Filters
from livedet.simd.products import INSTRUCTIONS

WORK = tempfile.TemporaryDirectory()


def footage(*names, count=24):
    frames = []
    for name in names:
        with livedet.open_source(DATA / "clips" / name) as shots:
            pictures = [shot.picture for shot in shots]
        frames += pictures[(len(pictures) - count) // 2 :][:count]
    return frames


def signing():
    return footage("train/book.mkv", "train/help.mkv")


def filled(frames, size):
    """At another size, with the picture mirrored outward where the shape differs."""
    scale = (size[0] * size[1] / frames[0].shape[0] / frames[0].shape[1]) ** 0.5
    shift = (np.array(size) - scale * np.array(frames[0].shape[1::-1])) / 2
    return [
        cv2.warpAffine(
            f, np.column_stack([scale * np.eye(2), shift]), size, borderMode=cv2.BORDER_REPLICATE
        )
        for f in frames
    ]


def each_frame(start, frames):
    """Milliseconds for each frame, in the best of five passes. `start()` gives the function."""
    passes = []
    for _ in range(5):
        work = start()
        passes.append(
            [1000 * seconds(lambda frame=frame, work=work: work(frame), 1) for frame in frames]
        )
    return np.array(min(passes, key=sum))


def still(frames, model="hands", **settings):
    detector = livedet.Detector(model, **settings)
    return float(each_frame(lambda: detector, frames).mean())


def tracked(frames, **settings):
    detector = livedet.Detector(**settings)
    return each_frame(lambda: Stage(detector, draw=False), frames)


def scenes():
    base = signing()
    rooms = sorted((DATA / "hands/no-hands/rooms").iterdir())[:48]
    sizes = [(320, 240), (640, 480), (1280, 720), (1920, 1080), (3840, 2160), (720, 1280)]
    cases = {
        f"{width}x{height}": lambda size=(width, height): filled(base, size)
        for width, height in sizes
    } | {
        "grey": lambda: [
            cv2.cvtColor(cv2.cvtColor(f, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR) for f in base
        ],
        "a new cluttered room each frame": lambda: [
            cv2.resize(read_picture(path), (640, 480)) for path in rooms
        ],
        "empty": lambda: [np.full((480, 640, 3), 120, np.uint8)] * 48,
        "talking heads, 360x288": lambda: footage(
            "no-hands/talking-head-1.mpg", "no-hands/talking-head-2.mpg"
        ),
    }
    heading(
        "ms a frame",
        "still",
        "one thread",
        "MediaPipe",
        "ratio",
        "tracked",
        "one thread",
        "MediaPipe",
        "ratio",
    )
    for name, make in cases.items():
        frames = make()
        ((their_still, their_video),) = peer("mediapipe_times", [list(map(packed, frames))])
        ours = still(frames)
        video = float(tracked(frames).mean())
        row(
            name,
            ours,
            still(frames, threads=1),
            their_still,
            their_still / ours,
            video,
            float(tracked(frames, threads=1).mean()),
            their_video,
            their_video / video,
        )


def with_modes(model, count):
    """The model with its modes repeated or cut to a number, which is all that time depends on."""
    index = np.arange(count) % len(model.modes)
    mixing = model.bank.mixing
    bank = replace(
        model.bank,
        mixing=Filters(mixing.weights[index], mixing.scale[index], mixing.bias[index]),
        boxes=model.bank.boxes[index],
    )
    rows = {
        name: getattr(model.modes, name)[index]
        for name in ("label", "pose", "masks", "support", "origin", "origin_boxes")
    }
    last = model.verifier.keypoint_stage
    verifier = replace(
        model.verifier,
        mode_weights=model.verifier.mode_weights[:, index],
        keypoint_stage=replace(last, mode_weights=last.mode_weights[:, index]),
    )
    return replace(model, bank=bank, modes=replace(model.modes, **rows), verifier=verifier)


def parts():
    frames = signing()
    detector = livedet.Detector()
    heading("at 640x480", "ms")
    for count in (10, 100, 1242, 2000):
        row(f"{count} modes", still(frames, with_modes(detector.model, count)))
    row("the bank alone", still(frames, verifier="none"))
    pairs = [(frame.copy(), found) for frame in frames if len(found := detector(frame)) == 2]
    row(
        "drawing two hands",
        float(each_frame(lambda: lambda pair: livedet.draw(*pair), pairs).mean()),
    )
    row("their masks()", float(each_frame(lambda: lambda pair: pair[1].masks(), pairs).mean()))
    for threads in (1, 2):
        row(f"MediaPipe's palm network, {threads} threads", peer("palm_network_time", threads))
    row("dlib, five filters", peer("dlib_time", list(map(packed, frames[::4]))))


def interfaces():
    """Over the middles of the dev clips, in turns, so that a busy moment slows all alike."""
    names = sorted(path.name for path in (DATA / "clips/dev").glob("*.mp4"))
    clips = [footage(f"dev/{name}", count=48) for name in names]
    rgb = [[cv2.cvtColor(frame, cv2.COLOR_BGR2RGB) for frame in clip] for clip in clips]
    shapes = livedet.train(DATA / "hands/dev-alphabet/train", base="hands", progress=False)
    starts = {
        "Stage": (partial(Stage, livedet.Detector(), draw=False), clips),
        "the drop-in": (lambda: Hands().process, rgb),
        "33 taught shapes": (partial(Stage, livedet.Detector(shapes), draw=False), clips),
    }
    times = {name: [] for name in starts}
    for number in range(len(clips)):
        for name, (start, frames) in starts.items():
            times[name] += each_frame(start, frames[number]).tolist()
    heading("tracked, clips/dev", "ms a frame", "over Stage's", "99th percentile")
    for name, each in times.items():
        row(name, np.mean(each), np.mean(each) / np.mean(times["Stage"]), np.percentile(each, 99))
    theirs = peer("mediapipe_times", [list(map(packed, clip)) for clip in clips])
    row("MediaPipe", float(np.mean(theirs, 0)[1]), "", "")


def this_processor():
    frames = signing()
    ((theirs, _),) = peer("mediapipe_times", [list(map(packed, frames))])
    ours = still(frames)
    found = [livedet.Detector()(frame) for frame in frames[::4]]
    row(
        INSTRUCTIONS.name,
        ours,
        theirs / ours,
        f"{sum(float(one.xyxy.sum() + one.score.sum() + one.mode.sum()) for one in found):.4f}",
    )


def processors():
    heading("instructions", "still, ms", "against MediaPipe", "checksum of the detections")
    for cpu, features in (
        (None, None),
        ("haswell", "+avx,+avx2,+fma,+sse2,+ssse3,+sse4.1,+sse4.2"),
        ("generic", ""),
    ):
        limits = {"NUMBA_CPU_NAME": cpu, "NUMBA_CPU_FEATURES": features} if cpu else {}
        subprocess.run(
            [sys.executable, "-c", "import benchmarks.speed as s; s.this_processor()"],
            env=os.environ | limits,
            check=True,
        )


def long_video(name, size, minutes):
    """Every dev clip in turn, for a minute; longer videos repeat its packets."""
    path = Path(WORK.name, f"{size[1]}.mp4")
    if not path.exists():
        frames = [
            fit(f, size)
            for f in footage(
                *(f"dev/{p.name}" for p in sorted((DATA / "clips/dev").glob("*.mp4"))), count=58
            )
        ]
        write_video(path, (frames * 4)[:1500], options={"preset": "veryfast", "bf": "0"})
    with av.open(str(Path(WORK.name, name)), "w") as output:
        for minute in range(minutes):
            with av.open(str(path)) as source:
                stream = (
                    output.streams[0]
                    if minute
                    else output.add_stream_from_template(source.streams[0])
                )
                for packet in (packet for packet in source.demux() if packet.size):
                    packet.pts = packet.dts = packet.pts + round(60 * minute / packet.time_base)
                    packet.stream = stream
                    output.mux(packet)
    return Path(WORK.name, name)


TRANSCODE = f"""
import av, sys
with av.open(sys.argv[1]) as source, av.open(sys.argv[2], "w") as output:
    video, stream = source.streams.video[0], output.add_stream("libx264", 25, {X264})
    decoder, encoder = video.codec_context, stream.codec_context
    decoder.thread_type = encoder.thread_type = "AUTO"
    encoder.width, encoder.height = decoder.width, decoder.height
    for frame in source.decode(video):
        frame.pict_type = 0
        output.mux(stream.encode(frame))
    output.mux(stream.encode(None))
"""


def wall(*arguments, rounds=3, **options):
    return seconds(
        lambda: subprocess.run(arguments, check=True, capture_output=True, **options), rounds
    )


def files():
    source = long_video("minute.mp4", (1280, 720), 1)
    output = Path(WORK.name, "out.mp4")
    heading("a minute of 720p at 25 frames a second", "seconds")
    row("plain PyAV transcode", wall(sys.executable, "-c", TRANSCODE, source, output))
    row("livedet run -o", wall(*command("run", source, "-o", output, "--overwrite")))
    row("livedet run, JSON Lines only", wall(*command("run", source)))
    (folder := Path(WORK.name, "corpus")).mkdir()
    for number, clip in enumerate(sorted((DATA / "clips/dev").glob("*.mp4")) * 25):
        (folder / f"{number}.mp4").symlink_to(clip)
    heading("200 clips to JSON Lines", "seconds")
    for jobs in (1, 2):
        row(
            f"{jobs} jobs, on as many cores",
            wall(
                *command(
                    "run", folder, "-o", Path(WORK.name, "results"), "--jobs", jobs, "--overwrite"
                ),
                rounds=1,
                preexec_fn=partial(os.sched_setaffinity, 0, sorted(os.sched_getaffinity(0))[:jobs]),
            ),
        )


def starting():
    ours = "import livedet, numpy; livedet.Detector()(numpy.zeros((480, 640, 3), 'uint8'))"
    theirs = (
        "import numpy; from mediapipe.python.solutions.hands import Hands; "
        "Hands(True, model_complexity=0).process(numpy.zeros((480, 640, 3), 'uint8'))"
    )
    heading("start to first detection", "seconds")
    row("livedet", wall(sys.executable, "-c", ours, rounds=7))
    row("MediaPipe", wall(PEERS, "-c", theirs, rounds=7))
    row(
        "livedet, first start ever",
        wall(sys.executable, "-c", ours, rounds=1, env=os.environ | {"NUMBA_CACHE_DIR": WORK.name}),
    )
    row("livedet --help", wall(*command("--help"), rounds=7))


def peak_megabytes(*arguments):
    """The child's own high-water mark: `getrusage` would count this process's too."""
    code = (
        "import atexit; from livedet.cli.main import main; atexit.register(lambda: "
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])); main()"
    )
    done = subprocess.run(
        [sys.executable, "-c", code, *map(str, arguments), "--overwrite"],
        check=True,
        capture_output=True,
    )
    return int(done.stdout) / 1000


def memory():
    outputs = "-o", Path(WORK.name, "out.mp4"), "--export", Path(WORK.name, "out.jsonl")
    heading("peak memory, video and JSON Lines", "MB")
    row("a minute of 1080p", peak_megabytes("run", long_video("in.mp4", (1920, 1080), 1), *outputs))
    for minutes in (3, 30):
        row(
            f"{minutes} minutes of 320x240",
            peak_megabytes("run", long_video("in.mp4", (320, 240), minutes), *outputs),
        )


if __name__ == "__main__":
    choose(scenes, parts, interfaces, processors, files, starting, memory)
