"""Pictures, clips and data sets that the tests make for themselves."""

import functools
import json
import os
import subprocess
import sys
import time
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from av.video.reformatter import Interpolation

from livedet.synthetic.clip import compose, room
from livedet.synthetic.clutter import clutter
from livedet.synthetic.hand import Look, render_hand
from livedet.synthetic.skeleton import SHAPES

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("LIVEDET_DATA", ROOT.parent / "shared" / "data"))
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the real pictures and clips are absent")
SIZE = (320, 240)


@functools.cache
def hand(shape="open", centre=(160, 130), length=120, size=SIZE, **look):
    return render_hand(SHAPES[shape], Look(**look), size, centre, length)


def hand_frame(shape="open", **options):
    """A frame, and the rendering in it."""
    rendering = hand(shape, **options)
    return compose(room(options.get("size", SIZE)), rendering), rendering


def shifted(rendering, x, y=0):
    matrix = np.array([[1.0, 0, x], [0, 1, y]])
    size = rendering.mask.shape[::-1]
    picture, mask = (
        cv2.warpAffine(part, matrix, size, None, 0, cv2.BORDER_REPLICATE) for part in rendering[:2]
    )
    return rendering._replace(
        picture=picture, mask=mask, joints=rendering.joints + np.array([x, y, 0])
    )


@functools.cache
def moving_hand(count=24):
    """Frames of a hand that crosses the picture, and its box in each."""
    hands = [shifted(hand(), x) for x in np.linspace(-60, 60, count)]
    return [compose(room(SIZE), one) for one in hands], np.array([one.box for one in hands])


def crowd(columns, rows, side=160):
    """A frame of many different hands in a grid, and their boxes."""
    rng = np.random.default_rng(0)
    tiles = []
    boxes = []
    for row, column in np.ndindex(rows, columns):
        look = {"tone": round(rng.random(), 1), "left": bool(rng.integers(2))}
        centre = side // 2, int(0.55 * side)
        one = hand(str(rng.choice(list(SHAPES))), centre, int(0.72 * side), (side, side), **look)
        tiles.append(compose(room((side, side)), one))
        boxes.append(one.box + np.tile([column * side, row * side], 2))
    lines = [np.hstack(tiles[first : first + columns]) for first in range(0, len(tiles), columns)]
    return np.vstack(lines), np.array(boxes)


def write_video(
    path,
    frames=None,
    codec="libx264",
    pixels="yuv420p",
    times=None,
    audio=None,
    prepare=None,
    options=None,
    audio_rate=44100,
    last=None,
    **container,
):
    """`times`, and how long the `last` frame shows, are in seconds. Any sound starts at zero.

    `prepare` may change the stream before the first frame.
    """
    frames = moving_hand()[0] if frames is None else frames
    with av.open(str(Path(path).absolute()), "w", **container) as output:
        video = output.add_stream(codec, 25, options or {})
        encoder = video.codec_context
        encoder.height, encoder.width = frames[0].shape[:2]
        encoder.pix_fmt = pixels
        encoder.bit_rate = 3_000_000
        encoder.time_base = tick = Fraction(1, 25 if times is None else 1000)
        sound = audio and output.add_stream(audio, audio_rate, layout="mono", bit_rate=64000)
        samples_written = 0
        if prepare:
            prepare(video)
        for number, picture in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "bgr24")
            frame.pts = number if times is None else round(1000 * times[number])
            frame.time_base = tick
            output.mux(video.encode(frame))
            while sound and samples_written < audio_rate * (frame.time + 0.039):
                steps = samples_written + np.arange(audio_rate // 25)
                wave = np.sin(steps * 2 * np.pi * 440 / audio_rate)
                samples = av.AudioFrame.from_ndarray(
                    (9000 * wave).astype(np.int16)[None], "s16", "mono"
                )
                samples.rate = audio_rate
                samples.pts = samples_written
                output.mux(sound.encode(samples))
                samples_written += len(steps)
        packets = video.encode(None)
        if last:
            packets[-1].duration = round(last / packets[-1].time_base)
        output.mux(packets)
        if sound:
            output.mux(sound.encode(None))
    return path


def read_video(path):
    """Its pictures and their times."""
    with av.open(str(Path(path).absolute())) as container:
        frames = list(container.decode(video=0))
    exact = Interpolation.BILINEAR | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
    pictures = [frame.to_ndarray(format="bgr24", interpolation=exact) for frame in frames]
    return pictures, [frame.time for frame in frames]


def read_lines(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def sign(kind, side):
    """A road sign of one of two kinds, as BGRA."""
    picture = np.zeros((96, 96, 4), np.uint8)
    if kind == "ring":
        cv2.circle(picture, (48, 48), 47, (30, 30, 220, 255), -1)
        cv2.circle(picture, (48, 48), 34, (245, 245, 245, 255), -1)
        cv2.line(picture, (28, 48), (68, 48), (20, 20, 20, 255), 10)
    else:
        cv2.fillConvexPoly(picture, np.array([[48, 0], [95, 95], [0, 95]]), (30, 30, 220, 255))
        cv2.fillConvexPoly(picture, np.array([[48, 26], [76, 83], [20, 83]]), (245, 245, 245, 255))
        cv2.line(picture, (48, 50), (48, 74), (20, 20, 20, 255), 8)
    return cv2.resize(picture, (side, side), interpolation=cv2.INTER_AREA)


def sign_scene(seed, kind=None):
    """A sign on clutter: the picture, its box and its kind."""
    rng = np.random.default_rng(seed)
    picture = clutter((200, 150), rng)
    side = int(rng.integers(44, 76))
    kind = kind or ("ring", "triangle")[seed % 2]
    x, y = rng.integers(4, (196 - side, 146 - side)).tolist()
    drawn = sign(kind, side)
    np.copyto(picture[y : y + side, x : x + side], drawn[..., :3], where=drawn[..., 3:] > 127)
    return picture, np.array([x, y, x + side, y + side]), kind


def write_signs(folder, count=30, first=0):
    """A COCO set."""
    folder.mkdir(parents=True, exist_ok=True)
    coco = {
        "images": [],
        "annotations": [],
        "categories": [{"id": 0, "name": "ring"}, {"id": 1, "name": "triangle"}],
    }
    for seed in range(first, first + count):
        picture, (x0, y0, x1, y1), kind = sign_scene(seed)
        cv2.imwrite(str(folder / f"{seed}.png"), picture)
        corners = [(x0 + x1) / 2, y0, x1, y1, x0, y1]
        turn = np.linspace(0, 2 * np.pi, 20)
        circle = np.column_stack([np.cos(turn), np.sin(turn)]) * (x1 - x0) / 2 + (
            (x0 + x1) / 2,
            (y0 + y1) / 2,
        )
        outline = np.ravel(circle if kind == "ring" else corners).tolist()
        coco["images"].append({"id": seed, "file_name": f"{seed}.png", "width": 200, "height": 150})
        box = [int(value) for value in (x0, y0, x1 - x0, y1 - y0)]
        coco["annotations"].append(
            {"image_id": seed, "category_id": seed % 2, "bbox": box, "segmentation": [outline]}
        )
    (folder / "annotations.json").write_text(json.dumps(coco))
    return folder


def write_numbered_signs(folder, classes, each, first=0):
    """A Pascal VOC set of round signs on clutter, which differ only in the number on them."""
    folder.mkdir(parents=True)
    for seed in range(first, first + classes * each):
        rng = np.random.default_rng(seed)
        label = str(10 + seed % classes)
        drawn = np.zeros((96, 96, 4), np.uint8)
        cv2.circle(drawn, (48, 48), 47, (30, 30, 220, 255), -1)
        cv2.circle(drawn, (48, 48), 37, (245, 245, 245, 255), -1)
        ink = np.zeros((96, 96), np.uint8)
        cv2.putText(ink, label, (22, 61), cv2.FONT_HERSHEY_SIMPLEX, 1.3, 255, 3)
        drawn[ink > 127, :3] = 20
        side = int(rng.integers(44, 90))
        turn = cv2.getRotationMatrix2D((48, 48), rng.normal(0, 4), 1)
        drawn = cv2.warpAffine(drawn, turn, (96, 96))
        drawn = cv2.resize(drawn, (side, side), interpolation=cv2.INTER_AREA)
        picture = clutter((320, 240), rng)
        x, y = rng.integers(4, (316 - side, 236 - side)).tolist()
        np.copyto(picture[y : y + side, x : x + side], drawn[..., :3], where=drawn[..., 3:] > 127)
        cv2.imwrite(str(folder / f"{seed}.jpg"), picture)
        box = f"<xmin>{x}</xmin><ymin>{y}</ymin><xmax>{x + side}</xmax><ymax>{y + side}</ymax>"
        note = f"<object><name>{label}</name><bndbox>{box}</bndbox></object>"
        (folder / f"{seed}.xml").write_text(f"<annotation>{note}</annotation>")
    return folder


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


def command(*arguments):
    return [sys.executable, "-P", "-m", "livedet", *map(str, arguments)]


def run(*arguments, status=0, **options):
    """Run the real command, and check its exit status."""
    options = {"capture_output": True, "text": True, "timeout": 240} | options
    done = subprocess.run(command(*arguments), **options)
    assert done.returncode == status, done.stderr
    return done


def message(done):
    """The one line that a failed command wrote."""
    (line,) = (line for line in done.stderr.splitlines() if "compiling" not in line)
    return line
