import av
import cv2
import numpy as np
import pytest
from samples import moving_hand, read_video, write_video

import livedet
from livedet.running.pipeline import Outputs, process
from livedet.video.opening import public_name

FRAMES = moving_hand()[0]
EVEN = np.arange(len(FRAMES)) / 25
UNEVEN = EVEN + 0.5 * (EVEN > 0.4)


def anamorphic(stream):
    stream.codec_context.sample_aspect_ratio = (
        av.AVRational(4, 3) if hasattr(av, "AVRational") else 4 / 3
    )


def turned(degrees, **flips):
    return lambda stream: stream.set_display_rotation(degrees, **flips)


SAME = {
    "plain.mp4": {"audio": "aac"},
    "take:1 100%d 手话.MP4": {"format": "mp4"},
    "left.mp4": {"frames": [np.rot90(f, -1) for f in FRAMES], "prepare": turned(90)},
    "right.mp4": {"frames": [np.rot90(f) for f in FRAMES], "prepare": turned(-90)},
    "upside-down.mp4": {"frames": [np.rot90(f, 2) for f in FRAMES], "prepare": turned(180)},
    "mirror.mp4": {"frames": [f[:, ::-1] for f in FRAMES], "prepare": turned(0, hflip=True)},
    "anamorphic.mp4": {
        "frames": [cv2.resize(f, (240, 240)) for f in FRAMES],
        "prepare": anamorphic,
    },
    "variable.mkv": {"times": UNEVEN},
    "late.ts": {"times": EVEN + 7, "format": "mpegts"},
    "raw.h264": {},
    "ten-bit.mov": {"pixels": "yuv422p10le", "audio": "pcm_s16le"},
    "full-range.avi": {"codec": "mjpeg", "pixels": "yuvj420p"},
    "b-frames.avi": {"codec": "mpeg4", "options": {"bf": "2"}},
    "old.wmv": {"codec": "wmv2", "audio": "wmav2"},
    "browser.webm": {"codec": "libvpx", "container_options": {"live": "1"}},
}


def shots_of(path, *span):
    with livedet.open_source(path, *span) as source:
        return list(source), source.losses


def difference(first, second):
    return np.abs(np.subtract(first, second, dtype=int)).mean()


@pytest.mark.parametrize("name", SAME)
def test_every_way_of_saving_a_clip_reads_and_writes_alike(tmp_path, detector, name):
    path, times = write_video(tmp_path / name, **SAME[name]), UNEVEN if "variable" in name else EVEN
    shots, losses = shots_of(path)
    assert not losses
    assert difference([shot.picture for shot in shots], FRAMES) < 3
    np.testing.assert_allclose([shot.time for shot in shots], times, atol=2e-3)

    process(livedet.open_source(path), livedet.Detector(threshold=1), Outputs(tmp_path / "out.mp4"))
    pictures, written = read_video(tmp_path / "out.mp4")
    assert difference(pictures, FRAMES) < 4
    np.testing.assert_allclose(written, times, atol=2e-3)
    with av.open(str(tmp_path / "out.mp4")) as output:
        assert (output.streams.video[0].name, output.streams.video[0].pix_fmt) == (
            "h264",
            "yuv420p",
        )
        assert output.duration / av.time_base == pytest.approx(times[-1] + 0.04, abs=0.1)
        assert bool(output.streams.audio) == ("audio" in SAME[name])
        if output.streams.audio:
            sound = np.hstack([frame.to_ndarray()[0] for frame in output.decode(audio=0)])
            peak = np.abs(np.fft.rfft(sound)).argmax() * output.streams.audio[0].rate / len(sound)
            assert peak == pytest.approx(440, abs=5)


def test_odd_sizes_are_padded_not_scaled(tmp_path, detector):
    path = write_video(tmp_path / "odd.mkv", [f[:239, :319] for f in FRAMES[:3]], "ffv1", "bgr0")
    process(livedet.open_source(path), detector, Outputs(tmp_path / "out.mp4"))
    assert read_video(tmp_path / "out.mp4")[0][0].shape == (240, 320, 3)


def test_a_size_that_changes_is_scaled_to_the_first(tmp_path):
    parts = [
        write_video(tmp_path / f"{i}.h264", frames)
        for i, frames in enumerate((FRAMES[:12], [f[::2, ::2] for f in FRAMES[12:]]))
    ]
    (tmp_path / "both.h264").write_bytes(b"".join(part.read_bytes() for part in parts))
    shots, losses = shots_of(tmp_path / "both.h264")
    assert not losses
    assert difference([shot.picture for shot in shots], FRAMES) < 6


def test_interlaced_frames_lose_their_combs(tmp_path):
    woven = [
        np.where(np.arange(240)[:, None, None] % 2, late, early)
        for early, late in zip(FRAMES, FRAMES[2:], strict=False)
    ]
    path = write_video(tmp_path / "woven.mp4", woven, options={"x264-params": "tff=1"})
    shots, _ = shots_of(path)
    assert len(shots) == len(woven)
    assert difference(shots[9].picture[1:], shots[9].picture[:-1]) < 0.6 * difference(
        woven[9][1:], woven[9][:-1]
    )


@pytest.mark.parametrize("name", ["span.mp4", "span.ts", "span.h264"])
def test_a_span_keeps_the_sources_numbers_and_times(tmp_path, name):
    shots, losses = shots_of(write_video(tmp_path / name, options={"g": "4"}), 0.6, 0.8)
    assert not losses
    assert [(shot.number, round(shot.time, 3)) for shot in shots] == [
        (n, n / 25) for n in range(15, 20)
    ]
    assert difference([shot.picture for shot in shots], FRAMES[15:20]) < 3


def test_a_cut_file_gives_what_it_has_and_says_what_is_lost(tmp_path):
    whole = write_video(tmp_path / "whole.mkv", FRAMES * 3, "mjpeg", "yuvj420p").read_bytes()
    (tmp_path / "cut.mkv").write_bytes(whole[: len(whole) // 2])
    shots, losses = shots_of(tmp_path / "cut.mkv")
    assert 30 < len(shots) < 42
    assert "of a stated 2.88 s" in losses[-1]


def test_frames_after_a_bad_packet_are_read(tmp_path):
    path = write_video(
        tmp_path / "bad.mp4", options={"g": "4"}, container_options={"movflags": "faststart"}
    )
    data = bytearray(path.read_bytes())
    with av.open(str(path)) as container:
        middle = [packet.pos for packet in container.demux()][10]
    data[middle : middle + 100] = b"\xff" * 100
    path.write_bytes(data)
    shots, losses = shots_of(path)
    assert shots[-1].time == pytest.approx(EVEN[-1])
    assert "damaged" in losses[0]


@pytest.mark.parametrize(
    "url",
    [
        "rtsp://admin:secret@cam.example:554/live",
        "rtsp://admin:p@ss/secret@cam.example/live",
        "rtmp://cam.example/app/secret",
        "http://cam.example/video?password=secret",
        "http://cam.example?user=a@secret",
    ],
)
def test_a_streams_name_holds_no_credentials(url):
    assert "secret" not in public_name(url)
    assert public_name(url).startswith(url[:4])
