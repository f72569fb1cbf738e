import av
import cv2
import numpy as np
import pytest
from samples import moving_hand, read_video, run, write_video

import livedet
from livedet.pipeline.process import Outputs, process

FRAMES = moving_hand()[0]
EVEN = np.arange(len(FRAMES)) / 25
UNEVEN = EVEN + 0.5 * (EVEN > 0.4)


def anamorphic(stream):
    stream.codec_context.sample_aspect_ratio = av.AVRational(4, 3)


def turned(degrees, **flips):
    return lambda stream: stream.set_display_rotation(degrees, **flips)


def tagged(**tags):
    def prepare(stream):
        for name, value in tags.items():
            setattr(stream.codec_context, name, value)

    return prepare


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
    "ycgco-tag.mp4": {"prepare": tagged(colorspace=8)},
    "reserved-tag.mp4": {"prepare": tagged(colorspace=3, color_trc=3, color_primaries=3)},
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
    path = write_video(tmp_path / name, **SAME[name])
    times = UNEVEN if "variable" in name else EVEN
    shots, losses = shots_of(path)
    assert not losses
    assert difference([shot.picture for shot in shots], FRAMES) < 3
    np.testing.assert_allclose([shot.time for shot in shots], times, atol=2e-3)

    process(livedet.open_source(path), livedet.Detector(threshold=1), Outputs(tmp_path / "out.mp4"))
    pictures, written = read_video(tmp_path / "out.mp4")
    assert difference(pictures, FRAMES) < 4
    np.testing.assert_allclose(written, times, atol=2e-3)
    with av.open(str(tmp_path / "out.mp4")) as output:
        codec = output.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt) == ("h264", "yuv420p")
        assert output.duration / av.time_base == pytest.approx(times[-1] + 0.04, abs=0.1)
        assert bool(output.streams.audio) == ("audio" in SAME[name])
        if output.streams.audio:
            sound = np.hstack([frame.to_ndarray()[0] for frame in output.decode(audio=0)])
            rate = output.streams.audio[0].codec_context.sample_rate
            peak = np.abs(np.fft.rfft(sound)).argmax() * rate / len(sound)
            assert peak == pytest.approx(440, abs=5)


def test_odd_sizes_are_padded_not_scaled(tmp_path, detector):
    path = write_video(tmp_path / "odd.mkv", [f[:239, :319] for f in FRAMES[:3]], "ffv1", "bgr0")
    process(livedet.open_source(path), detector, Outputs(tmp_path / "out.mp4"))
    assert read_video(tmp_path / "out.mp4")[0][0].shape == (240, 320, 3)


def test_a_size_that_changes_is_scaled_to_the_first(tmp_path):
    large = write_video(tmp_path / "large.h264", FRAMES[:12])
    small = write_video(tmp_path / "small.h264", [f[::2, ::2] for f in FRAMES[12:]])
    (tmp_path / "both.h264").write_bytes(large.read_bytes() + small.read_bytes())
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
    combing_before = difference(woven[9][1:], woven[9][:-1])
    combing_after = difference(shots[9].picture[1:], shots[9].picture[:-1])
    assert combing_after < 0.6 * combing_before


@pytest.mark.parametrize("name", ["span.mp4", "span.ts", "span.h264"])
def test_a_span_keeps_the_sources_numbers_and_times(tmp_path, name):
    shots, losses = shots_of(write_video(tmp_path / name, options={"g": "4"}), 0.6, 0.8)
    assert not losses
    timing = [(shot.number, round(shot.time, 3)) for shot in shots]
    assert timing == [(n, n / 25) for n in range(15, 20)]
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
    assert losses[0].startswith("1 damaged part, at ")


@pytest.mark.parametrize("tags", [{}, {"color_primaries": 3}, {"colorspace": 10}], ids=str)
def test_hdr_with_missing_tags_is_taken_as_bt2020(tags):
    def converted(**given):
        frame = av.VideoFrame.from_ndarray(FRAMES[0], "bgr24").reformat(format="yuv420p10le")
        for name, value in ({"colorspace": 2, "color_trc": 16} | given).items():
            setattr(frame, name, value)
        return livedet.FrameConverter()(frame)

    assert difference(converted(**tags), converted(colorspace=9, color_primaries=9)) < 1


def spans(path):
    """When each stream's first packet starts and its last ends."""
    with av.open(str(path)) as container:
        stamps = {stream.type: [] for stream in container.streams}
        for packet in (packet for packet in container.demux() if packet.size):
            edges = packet.pts, packet.pts + packet.duration
            stamps[packet.stream.type] += [float(edge * packet.time_base) for edge in edges]
    return {kind: (max(min(times), 0), max(times)) for kind, times in stamps.items()}


@pytest.mark.parametrize("copy", ["out.mp4", "out.mkv"])
@pytest.mark.parametrize(("name", "audio"), [("late.mp4", "aac"), ("late.mkv", "pcm_s16le")])
def test_a_picture_that_starts_late_keeps_all_its_sound(tmp_path, detector, name, audio, copy):
    path = write_video(tmp_path / name, times=EVEN + 1.5, audio=audio)
    assert shots_of(path)[0][0].time == 0
    process(livedet.open_source(path), detector, Outputs(tmp_path / copy))
    written = spans(tmp_path / copy)
    assert written["video"] == pytest.approx((1.5, 2.46), abs=0.03)
    assert written["audio"] == pytest.approx((0, 2.46), abs=0.06)


def test_a_piped_picture_that_starts_late_keeps_its_place_in_the_sound(tmp_path):
    path = write_video(tmp_path / "late.mkv", times=EVEN + 1.5, audio="aac")
    run("run", "-", "-o", tmp_path / "out.mp4", input=path.read_bytes(), text=False)
    written = spans(tmp_path / "out.mp4")
    assert written["video"] == pytest.approx((1.5, 2.46), abs=0.03)
    assert written["audio"] == pytest.approx((0, 2.46), abs=0.06)


@pytest.mark.parametrize("copy", ["out.mp4", "out.mov", "out.mkv"])
@pytest.mark.parametrize(("name", "audio"), [("in.ts", "aac"), ("in.ts", "mp2"), ("in.mkv", "aac")])
def test_a_recording_with_sound_has_its_sources_timing(tmp_path, name, audio, copy):
    path = write_video(tmp_path / name, times=UNEVEN, audio=audio)
    run("run", "-", "-o", tmp_path / copy, input=path.read_bytes(), text=False)
    times = read_video(tmp_path / copy)[1]
    np.testing.assert_allclose(np.subtract(times, times[0]), UNEVEN, atol=2e-3)
    with av.open(str(tmp_path / copy)) as written:
        sound = [frame.time for frame in written.decode(audio=0)][1:]  # the first is cut
    assert 0.02 <= np.diff(sound).min() <= np.diff(sound).max() < 0.025
    assert sound[-1] - times[0] == pytest.approx(UNEVEN[-1], abs=0.07)


@pytest.mark.parametrize("copy", ["out.mp4", "out.mkv"])
@pytest.mark.parametrize(("end", "ends"), [(np.inf, 3.92), (2, 2)])
def test_a_long_last_frame_keeps_its_length(tmp_path, detector, copy, end, ends):
    path = write_video(tmp_path / "slide.mp4", options={"bf": "0"}, last=3)
    process(livedet.open_source(path, end=end), detector, Outputs(tmp_path / copy))
    with av.open(str(tmp_path / copy)) as written:
        assert written.duration / av.time_base == pytest.approx(ends, abs=0.01)


@pytest.mark.parametrize("copy", ["out.mp4", "out.mov", "out.mkv"])
def test_a_dictaphones_sound_is_kept(tmp_path, detector, copy):
    path = write_video(tmp_path / "in.avi", codec="mpeg4", audio="libmp3lame", audio_rate=8000)
    process(livedet.open_source(path), detector, Outputs(tmp_path / copy))
    assert spans(tmp_path / copy)["audio"] == pytest.approx(spans(path)["audio"], abs=0.1)


@pytest.fixture(scope="module")
def joined(tmp_path_factory):
    """Three recordings end to end, each with its own clock, as camcorder files are joined."""
    folder = tmp_path_factory.mktemp("joined")
    part = write_video(folder / "part.ts", FRAMES * 2, audio="aac", options={"g": "6"})
    (folder / "joined.mts").write_bytes(3 * part.read_bytes())
    return folder / "joined.mts"


@pytest.mark.parametrize("first", [10, 46, 60, 130])
def test_a_span_can_start_in_any_part_of_a_joined_file(joined, first):
    shots, losses = shots_of(joined, first / 25, (first + 5) / 25)
    numbers = range(first, first + 5)
    assert not losses
    assert [(shot.number, round(shot.time, 3)) for shot in shots] == [(n, n / 25) for n in numbers]
    wanted = [FRAMES[n % len(FRAMES)] for n in numbers]
    assert difference([shot.picture for shot in shots], wanted) < 3


def test_a_joined_file_keeps_the_sound_of_every_part(tmp_path, joined, detector):
    process(livedet.open_source(joined), detector, Outputs(tmp_path / "out.mp4"))
    with av.open(str(tmp_path / "out.mp4")) as written:
        times = [frame.time for frame in written.decode(audio=0)]
    assert times[-1] == pytest.approx(6 * len(FRAMES) / 25, abs=0.06)
    assert np.diff(times).max() < 0.05
