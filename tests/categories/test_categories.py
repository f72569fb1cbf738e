import csv

import cv2
import numpy as np
import pytest
from samples import message, run, sign, write_video

from livedet.categories.descriptors import sobel
from livedet.synthetic.clutter import clutter

NAMES = {"ring": "=ring", "triangle": "<b>triangle", "background": "Background"}


def picture(kind, seed):
    rng = np.random.default_rng([seed, len(kind)])
    scene = clutter((128, 128), rng)
    x, y = rng.integers(8, 24, 2)
    if kind != "background":
        drawn = sign(kind, 96)
        np.copyto(scene[y : y + 96, x : x + 96], drawn[..., :3], where=drawn[..., 3:] > 127)
    return scene


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("categories")
    for kind, name in NAMES.items():
        (folder / "set" / name).mkdir(parents=True)
        for seed in range(24):
            cv2.imwrite(str(folder / "set" / name / f"{seed}.png"), picture(kind, seed))
        cv2.imwrite(str(folder / f"{kind}.png"), picture(kind, 99))
    (folder / "set/=ring/broken.jpg").write_text("hello")
    kinds = ["background"] * 25 + ["triangle"] * 25 + ["ring"] * 25
    write_video(folder / "film.mp4", [picture(kind, 98) for kind in kinds])
    options = ("--features", "hog", "--report", "page.html")
    done = run("categories", "train", "set", "-o", "index.npz", *options, cwd=folder)
    assert "broken.jpg" in done.stderr
    assert "held-out accuracy" in done.stderr
    return folder


def test_classify_tags_pictures_and_frames_and_skips_what_is_unreadable(folder):
    files = ("ring.png", "set/=ring/broken.jpg", "film.mp4")
    done = run("categories", "classify", "index.npz", *files, cwd=folder, status=3)
    rows = csv.DictReader(done.stdout.splitlines())
    assert [(row["file"], row["time"], row["category"]) for row in rows] == [
        ("ring.png", "", "'=ring"),
        ("film.mp4", "0.0", "background"),
        ("film.mp4", "1.0", "<b>triangle"),
        ("film.mp4", "2.0", "'=ring"),
    ]
    assert "broken.jpg" in message(done)


def test_search_ranks_with_times_and_draws_a_sheet(folder):
    files = ("film.mp4", "background.png")
    options = ("--every", 0.5, "--top", 3, "--sheet", "sheet.png")
    done = run("categories", "search", "index.npz", "=RING", *files, *options, cwd=folder)
    rows = list(csv.DictReader(done.stdout.splitlines()))
    assert [float(row["time"] or 0) >= 2 for row in rows] == [True, True, False]
    assert cv2.imread(str(folder / "sheet.png")).shape[1] > 800
    refused = run("categories", "search", "index.npz", "cats", "film.mp4", cwd=folder, status=1)
    assert "there are" in message(refused)


def test_the_report_shows_each_category_as_text(folder):
    page = (folder / "page.html").read_text()
    assert (page.count("data:image/png"), page.count("data:image/jpeg")) == (3, 27)
    assert "<b>" not in page


def test_a_folder_without_background_is_refused(folder):
    options = ("--features", "hog", "-o", "no.npz")
    refused = run("categories", "train", "set/=ring", *options, cwd=folder, status=1)
    assert "background" in message(refused)


def test_sobel_features_are_standardised_edges():
    step = np.zeros((256, 256, 3), np.uint8)
    step[:, 64:] = 90
    features = sobel(step).reshape(128, 128)
    assert (features.mean(), features.std()) == pytest.approx((0, 1), abs=1e-4)
    assert np.flatnonzero(features[5] > 0).tolist() == [31, 32]
