"""Boxes stay on their objects under each of EXIF's eight orientations."""

import json

import cv2
import numpy as np
import pytest
from labelled_sets import PICTURE, TRIANGLE, outline_error
from PIL import Image

from livedet.datasets.reading import read_dataset
from livedet.io.pictures import ORIENTATION, read_picture

ALL = range(1, 9)


def save(path, orientation, picture=PICTURE):
    exif = Image.Exif()
    exif[ORIENTATION] = orientation
    Image.fromarray(picture).save(path, exif=exif.tobytes(), quality=98)
    return path


def white_box(picture):
    return cv2.boundingRect((picture[..., 0] > 127).view(np.uint8))


def write_coco(folder, entries):
    """Each entry is a picture's path, the size to state, and the annotation."""
    images = [
        {"id": path.name, "file_name": path.name, "width": width, "height": height}
        for path, (width, height), _ in entries
    ]
    notes = [{"image_id": path.name, **note} for path, _, note in entries]
    (folder / "c.json").write_text(json.dumps({"images": images, "annotations": notes}))


def scenes_with_boxes_on_their_objects(folder, count):
    scenes = [record.load() for record in read_dataset([folder]).records]
    assert len(scenes) == count
    for scene in scenes:
        x, y, width, height = white_box(scene.picture)
        np.testing.assert_allclose(scene.boxes(), [[x, y, x + width, y + height]], atol=2.01)
    return scenes


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
def test_a_tool_that_ignores_the_tag_shows_it_by_its_sizes(tmp_path, suffix):
    note = {"segmentation": [np.ravel(TRIANGLE).tolist()]}
    write_coco(tmp_path, [(save(tmp_path / f"{n}.{suffix}", n), (100, 50), note) for n in ALL])
    for scene in scenes_with_boxes_on_their_objects(tmp_path, 8):
        assert outline_error(scene) < 0.02


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "avif"])
def test_a_tool_that_turns_pictures_upright(tmp_path, suffix):
    entries = []
    for orientation in ALL:
        path = save(tmp_path / f"{orientation}.{suffix}", orientation)
        upright = read_picture(path)
        entries.append((path, upright.shape[1::-1], {"bbox": white_box(upright)}))
    write_coco(tmp_path, entries)
    scenes_with_boxes_on_their_objects(tmp_path, 8)


@pytest.mark.parametrize("orientation", ALL)
def test_imglab_never_turns_a_picture(tmp_path, orientation):
    path = save(tmp_path / "a.jpg", orientation)
    box = "<box top='10' left='20' width='40' height='30'/>"
    (tmp_path / "set.xml").write_text(f"<dataset><image file='a.jpg'>{box}</image></dataset>")
    (scene,) = scenes_with_boxes_on_their_objects(tmp_path, 1)
    np.testing.assert_allclose(scene.picture, cv2.imread(str(path)), atol=3)


def test_a_nearly_square_picture_is_told_by_its_exact_size(tmp_path):
    path = save(tmp_path / "a.jpg", 6, np.pad(PICTURE, ((0, 49), (0, 0), (0, 0))))
    write_coco(tmp_path, [(path, (100, 99), {"bbox": white_box(PICTURE)})])
    scenes_with_boxes_on_their_objects(tmp_path, 1)


def test_boxes_that_fit_only_the_upright_picture_overrule_the_stated_size(tmp_path):
    path = save(tmp_path / "a.jpg", 6)
    write_coco(tmp_path, [(path, (100, 50), {"bbox": white_box(read_picture(path))})])
    scenes_with_boxes_on_their_objects(tmp_path, 1)


def test_an_orientation_in_xmp_counts_for_labels_as_for_pixels(tmp_path):
    Image.fromarray(PICTURE).save(tmp_path / "a.jpg", xmp=b'<x tiff:Orientation="6"/>')
    upright = read_picture(tmp_path / "a.jpg")
    write_coco(tmp_path, [(tmp_path / "a.jpg", (50, 100), {"bbox": white_box(upright)})])
    scenes_with_boxes_on_their_objects(tmp_path, 1)
