"""What lies behind a URL: a file, a playlist or a camera."""

import itertools

import av
import numpy as np
import pytest
from samples import moving_hand, read_lines, run, write_video
from streams import serve, serve_file, serve_playlist

import livedet

FRAMES = moving_hand()[0]
WITHOUT_DURATION = {
    "browser.webm": {"codec": "libvpx", "container_options": {"live": "1"}},
    "raw.h264": {},
    "broadcast.ts": {"format": "mpegts"},
    "fragments.mp4": {"container_options": {"movflags": "frag_every_frame+empty_moov"}},
}


@pytest.mark.parametrize("length", [True, False], ids=["with its length", "without"])
@pytest.mark.parametrize("name", WITHOUT_DURATION)
def test_a_file_with_no_duration_is_read_once_and_whole(tmp_path, name, length):
    path = write_video(tmp_path / name, **WITHOUT_DURATION[name])
    with serve_file(path, length) as url, livedet.open_source(url) as source:
        shots = list(itertools.islice(source, 2 * len(FRAMES)))
    assert [shot.number for shot in shots] == list(range(len(FRAMES)))
    np.testing.assert_allclose([shot.time for shot in shots], np.arange(len(FRAMES)) / 25)
    assert not source.losses
    assert not (length and source.live)


def test_a_file_without_a_length_that_breaks_off_is_read_on_from_there(tmp_path):
    live = {"live": "1"}
    path = write_video(tmp_path / "in.mkv", FRAMES, "mjpeg", "yuvj420p", container_options=live)
    with serve_file(path, length=False, cuts=(0.5, 0.3)) as url, livedet.open_source(url) as source:
        pictures = [shot.picture for shot in itertools.islice(source, 2 * len(FRAMES))]
    assert np.abs(np.subtract(pictures, FRAMES, dtype=int)).mean() < 3


def test_a_file_of_bare_jpegs_ends(tmp_path):
    path = write_video(tmp_path / "in.mjpeg", FRAMES * 8, "mjpeg", "yuvj420p")
    with serve_file(path, length=False) as url, livedet.open_source(url) as source:
        assert list(itertools.islice(source, 16 * len(FRAMES)))[-1].number == 8 * len(FRAMES) - 1


@pytest.mark.parametrize("length", [True, False], ids=["with its length", "without"])
@pytest.mark.parametrize(("span", "last"), [("--start 0.4 --end 0.6", 14), ("--start 0.4", 23)])
def test_a_span_of_a_file_behind_a_url_is_that_span(tmp_path, length, span, last):
    path = write_video(tmp_path / "browser.webm", **WITHOUT_DURATION["browser.webm"])
    with serve_file(path, length) as url:
        run("run", url, *span.split(), "--export", tmp_path / "out.jsonl")
    lines = [(line["frame"], line["time"]) for line in read_lines(tmp_path / "out.jsonl")]
    assert lines == [(number, number / 25) for number in range(10, last + 1)]


def write_segments(folder, count, seconds, frames=FRAMES):
    folder.mkdir(exist_ok=True)
    frames = list(itertools.islice(itertools.cycle(frames), 25 * count * seconds))
    options = {"g": "25", "sc_threshold": "0", "preset": "ultrafast"}
    cutting = {"hls_time": str(seconds), "hls_list_size": "0"}
    write_video(folder / "part.m3u8", frames, options=options, container_options=cutting)
    return [folder / f"part{number}.ts" for number in range(count)]


@pytest.mark.parametrize(
    ("count", "seconds", "outage"),
    [(3, 2, None), (2, 7, None), (5, 2, 1)],
    ids=["short segments", "long segments", "an outage"],
)
def test_a_live_playlist_gives_every_frame_once_and_ends(tmp_path, count, seconds, outage):
    with (
        serve_playlist(write_segments(tmp_path, count, seconds), seconds, outage) as url,
        livedet.open_source(url) as source,
    ):
        tracker = livedet.Tracker()
        total = 25 * count * seconds
        found = [tracker(shot.picture) for shot in itertools.islice(source, 2 * total)]
    assert source.live
    assert 0.97 * total <= len(found) <= total
    assert not source.losses


def test_a_playlist_whose_encoder_restarts_loses_nothing_to_the_reused_timestamps(tmp_path):
    before = write_segments(tmp_path / "before", 2, 2)
    after = write_segments(tmp_path / "after", 3, 2, [255 - frame for frame in FRAMES])
    with (
        serve_playlist(before + after, 2, outage=2, restart=True) as url,
        livedet.open_source(url) as source,
    ):
        assert 0.97 * 250 <= sum(1 for _ in itertools.islice(source, 500)) <= 250


def test_a_playlist_that_ends_out_of_reach_says_what_was_lost(tmp_path):
    with (
        serve_playlist(write_segments(tmp_path, 2, 2), 2, outage=1) as url,
        livedet.open_source(url) as source,
    ):
        assert len(list(source)) <= 50
    assert source.losses == ["it ended while it was out of reach, 2 s later"]


def test_a_camera_without_timestamps_is_timed_by_its_frames_arrival():
    with serve(FRAMES, rate=10, connections=1) as url, livedet.open_source(url) as source:
        times = [shot.time for shot in itertools.islice(source, 15)]
    assert np.median(np.diff(times)) > 0.08  # FFmpeg would say 0.04


def test_end_stops_a_live_source_without_a_loss():
    with serve(FRAMES * 9, connections=1) as url, livedet.open_source(url, end=0.5) as source:
        shots = list(source)
    assert shots and shots[-1].time < 0.5
    assert not source.losses


def test_an_error_while_receiving_reaches_the_reader(monkeypatch):
    def fail(*_):
        raise av.MemoryError(12, "Cannot allocate memory")

    monkeypatch.setattr(livedet.FrameConverter, "__call__", fail)
    with serve(FRAMES) as url, livedet.open_source(url) as source, pytest.raises(MemoryError):
        list(source)
