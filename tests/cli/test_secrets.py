"""No message shows the password or key in a URL, however it was typed."""

import pytest
from samples import message, moving_hand, read_lines, run
from streams import serve

import livedet
from livedet.io.urls import public_name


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


@pytest.mark.parametrize("name", ["take:1.mp4", "C:/clips/me@home.mp4", "clips/me@home.mp4"])
def test_a_files_name_is_left_as_it_is(name):
    assert public_name(name) == name


@pytest.mark.parametrize(
    "typed",
    [
        "'rtsp://admin:secret@127.0.0.1/live'",
        "<rtsp://admin:secret@127.0.0.1/live>",
        "\ufeffrtsp://admin:secret@127.0.0.1/live",
        "rtsp:/admin:my secret@127.0.0.1/live",
        "admin:secret@127.0.0.1/live",
        "admin:sec/secret@127.0.0.1/live",
        "rtsp//admin:secret@127.0.0.1/live",
        "://admin:secret@127.0.0.1/live",
        "127.0.0.1/video?key=secret",
        "127.0.0.1:1935/app/secret",
        "url=rtmp://127.0.0.1/app/" + "secret" * 99,
    ],
    ids=lambda typed: ascii(typed[:30]),
)
def test_a_mistyped_url_is_named_without_its_secret(typed):
    with pytest.raises(livedet.LivedetError, match=r"127\.0\.0\.1|\.\.\.") as caught:
        livedet.open_source(typed)
    assert "secret" not in str(caught.value)


def test_a_url_with_spaces_round_it_is_opened(tmp_path):
    with serve(moving_hand()[0] * 9) as url:
        done = run("run", f" {url}\n", "--end", 0.3, "--export", tmp_path / "out.jsonl")
    assert read_lines(tmp_path / "out.jsonl")
    assert "secret" not in done.stderr


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ("run CLIP -o rtmp://127.0.0.1/app/secret", 2),
        ("run CLIP -o rtmp:/127.0.0.1/app/secret", 2),
        ("run CLIP -o 127.0.0.1:1935/app/secret", 2),
        ("run CLIP --export=http://me:secret@127.0.0.1/out.jsonl", 2),
        ("run CLIP -m http://me:secret@127.0.0.1/m.npz -o results", 1),
        ("run CLIP --export out.eaf --set add_to=http://me:secret@127.0.0.1/a.eaf", 1),
        ("run CLIP --start rtsp://me:secret@127.0.0.1/", 2),
        ("run CLIP rtsp://me:secret@127.0.0.1/ -o results", 2),
        ("demo rtsp://me:secret@127.0.0.1/", 2),
        ("train http://me:secret@127.0.0.1/set -o m.npz", 2),
    ],
)
def test_a_url_in_the_wrong_place_is_refused_without_its_key(tmp_path, clip, arguments, status):
    words = [clip if word == "CLIP" else word for word in arguments.split()]
    line = message(run(*words, cwd=tmp_path, status=status))
    assert "127.0.0.1" in line
    assert "secret" not in line
    assert not list(tmp_path.iterdir())
