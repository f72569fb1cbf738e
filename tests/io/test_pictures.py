"""Pictures as cameras and instruments save them, read through `open_source`."""

import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import Image
from samples import hand_frame, moving_hand, read_lines, read_video, run

import livedet

COLOUR = hand_frame()[0]
GREY = cv2.cvtColor(COLOUR, cv2.COLOR_BGR2GRAY)


def pictures_in(path):
    with livedet.open_source(path) as source:
        return [shot.picture for shot in source]


def as_pillow(picture):
    return Image.fromarray(picture[..., ::-1])


@pytest.mark.parametrize("picture", [GREY, COLOUR], ids=["grey", "colour"])
@pytest.mark.parametrize(
    ("name", "dtype", "white"),
    [
        ("a.png", np.uint16, 65535),
        ("a.png", np.uint16, 4095),
        ("a.tif", np.uint16, 1023),
        ("a.tif", np.uint16, 255),
        ("a.tif", np.float32, 1),
        ("a.tif", np.float32, 255),
        ("a.TIFF", np.float64, 4095),
    ],
)
def test_deep_pictures_are_scaled_by_the_range_that_they_use(tmp_path, picture, name, dtype, white):
    rounding = 0.5 if dtype is np.uint16 else 0
    samples = (picture / 255 * white + rounding).astype(dtype)
    raw = [] if "png" in name else [cv2.IMWRITE_TIFF_COMPRESSION, 1]
    cv2.imwrite(str(tmp_path / name), samples, raw)
    (read,) = pictures_in(tmp_path / name)
    np.testing.assert_allclose(read, np.broadcast_to(np.atleast_3d(picture), read.shape), atol=1)


def test_a_float_picture_may_have_holes_and_negative_values(tmp_path):
    samples = np.linspace(-1, 1, 256, dtype=np.float32)[None].repeat(20, 0)
    samples[0, :2] = np.nan, np.inf
    Image.fromarray(samples).save(tmp_path / "a.tif")
    np.testing.assert_allclose(pictures_in(tmp_path / "a.tif")[0][5, :, 0], range(256), atol=1)


@pytest.mark.parametrize(
    ("dtype", "white", "outlier"),
    [(np.uint16, 4095, 65535), (np.float32, 1, 20), (np.float32, 1, -9999)],
)
def test_a_stray_pixel_does_not_set_the_range(tmp_path, dtype, white, outlier):
    samples = (GREY / 255 * white).astype(dtype)
    samples[0, 0] = outlier
    Image.fromarray(samples).save(tmp_path / "a.tif")
    np.testing.assert_allclose(pictures_in(tmp_path / "a.tif")[0][1:, :, 0], GREY[1:], atol=1)


def test_a_deep_scan_whose_zero_is_white_is_not_inverted(tmp_path):
    Image.fromarray(~GREY * np.uint16(257)).save(tmp_path / "a.tif", tiffinfo={262: 0})
    np.testing.assert_array_equal(pictures_in(tmp_path / "a.tif")[0][..., 0], GREY)


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_a_deep_picture_is_turned_by_its_tag(tmp_path, name):
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(np.rot90(GREY).astype(np.uint16) * 257).save(tmp_path / name, exif=exif)
    np.testing.assert_array_equal(pictures_in(tmp_path / name)[0][..., 0], GREY)


@pytest.mark.parametrize("turned", [False, True])
def test_a_tiled_heic_photo_is_read_whole(tmp_path, turned):
    photo = cv2.resize(COLOUR, (640, 480))
    exif = Image.Exif()
    exif[274] = 6 if turned else 1
    stored = pillow_heif.from_pillow(as_pillow(np.rot90(photo) if turned else photo))
    stored.save(tmp_path / "IMG_1.HEIC", quality=80, tile_size=256, exif=exif.tobytes())
    assert b"grid" in (tmp_path / "IMG_1.HEIC").read_bytes()
    (read,) = pictures_in(tmp_path / "IMG_1.HEIC")
    assert read.shape == photo.shape
    assert np.abs(read - photo.astype(int)).mean() < 3
    with pytest.raises(livedet.LivedetError, match="tiled photo"):
        livedet.open_source((tmp_path / "IMG_1.HEIC").rename(tmp_path / "download"))


def write_animation(path):
    first, *others = map(as_pillow, moving_hand()[0][:12])
    first.save(path, save_all=True, append_images=others, duration=100, quality=95)
    return path


@pytest.mark.parametrize("name", ["a.webp", "a.png", "a.avif", "a.gif"])
def test_every_frame_of_an_animation_is_read(tmp_path, name):
    with livedet.open_source(write_animation(tmp_path / name)) as source:
        shots = list(source)
    np.testing.assert_allclose([shot.time for shot in shots], np.arange(12) / 10, atol=1e-3)
    assert np.abs(shots[-1].picture - moving_hand()[0][11].astype(int)).mean() < 4


def test_in_a_folder_an_animation_is_a_tracked_video(tmp_path):
    (tmp_path / "in").mkdir()
    write_animation(tmp_path / "in/moving.webp")
    as_pillow(COLOUR).save(tmp_path / "in/still.webp")
    run("run", "in", "-o", "out", "--formats", "jsonl,mp4", "--jobs", 1, cwd=tmp_path)
    lines = read_lines(tmp_path / "out/moving.jsonl")
    assert [line["detections"][0]["track"] for line in lines] == [1] * 12
    assert len(read_video(tmp_path / "out/moving.mp4")[0]) == 12
    assert (tmp_path / "out/still.jpg").exists()
