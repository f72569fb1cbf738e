import csv
import os
from dataclasses import replace

import cv2
import numpy as np
import pytest
from safetensors.numpy import save_file
from samples import DATA, message, run

from livedet.categories.choosing import WHOLE_PICTURE, pretrained_descriptor
from livedet.categories.index import Categories
from livedet.categories.learning import both_ways, fit_pictures
from livedet.errors import LivedetError
from livedet.features.pyramid import build_pyramid
from livedet.io.pictures import read_picture
from livedet.pretrained.features import Features
from livedet.pretrained.fetching import FILE
from livedet.pretrained.mobilenet import BLOCKS, load_backbone

TINTS = {"red": (0, 0, 120), "blue": (120, 0, 0), "background": (0, 0, 0)}
WIDTH = 32


def write_stand_in(folder):
    """Random weights in the layout of the hub's file. They tell colours apart, and little else."""
    rng = np.random.default_rng(0)
    tensors = {}

    def layer(name, norm, inputs=WIDTH, size=1):
        deviation = np.sqrt(1 / (inputs * size * size))
        tensors[f"{name}.weight"] = rng.normal(0, deviation, (WIDTH, inputs, size, size))
        for part, value in (("weight", 1), ("bias", 0.3), ("running_mean", 0), ("running_var", 1)):
            tensors[f"{norm}.{part}"] = np.full(WIDTH, value)

    layer("conv_stem", "bn1", inputs=3, size=3)
    for block, size in (("0.0", 3), ("0.1", 1), ("1.0", 3), ("1.1", 1), ("4.0", 1)):
        layer(f"blocks.{block}.conv", f"blocks.{block}.bn1", size=size)
    for stage in (2, 3):
        layer(f"blocks.{stage}.0.dw_mid.conv", f"blocks.{stage}.0.dw_mid.bn", inputs=1, size=3)
        for block in range(BLOCKS):
            for part in ("pw_exp", "pw_proj"):
                layer(f"blocks.{stage}.{block}.{part}.conv", f"blocks.{stage}.{block}.{part}.bn")
    folder.mkdir()
    save_file({name: value.astype(np.float32) for name, value in tensors.items()}, folder / FILE)
    return folder


def tinted(name, seed):
    noise = np.random.default_rng(seed).integers(0, 120, (60, 80, 3))
    return (noise + TINTS[name]).astype(np.uint8)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tints")
    for name in TINTS:
        (folder / "set" / name).mkdir(parents=True)
        for seed in range(10):
            cv2.imwrite(str(folder / "set" / name / f"{seed}.png"), tinted(name, seed))
        cv2.imwrite(str(folder / f"{name}.png"), tinted(name, 99))
    return folder


@pytest.fixture(scope="module")
def offline(folder):
    """Runs `livedet categories` with no hub and an empty cache."""
    cache = folder / "cache"
    hub = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(cache), "HF_HUB_CACHE": str(cache / "hub")}

    def categories(*arguments, status=0):
        return run("categories", *arguments, status=status, cwd=folder, env=os.environ | hub)

    return categories


@pytest.fixture(scope="module")
def index(folder, offline):
    """Trained with a network whose file is then deleted."""
    network = write_stand_in(folder / "network")
    done = offline("train", "set", "-o", "own.npz", "--pretrained", network, "--report", "own.html")
    assert "HOG" not in done.stderr
    (network / FILE).unlink()
    return folder / "own.npz"


def test_a_saved_index_needs_neither_the_hub_nor_the_networks_file(index, offline):
    assert Categories.load(index).descriptor == "pretrained"
    done = offline("classify", index, *(f"{name}.png" for name in TINTS))
    assert [row["category"] for row in csv.DictReader(done.stdout.splitlines())] == list(TINTS)


def test_the_report_explains_the_channels(index):
    page = index.with_suffix(".html").read_text()
    assert "channels of a pretrained network" in page
    assert page.count("data:image/jpeg") == 27


def test_an_index_whose_network_does_not_fit_is_refused(index):
    whole = Categories.load(index)
    (head,) = whole.network.heads
    narrower = replace(whole.network, heads=(head._replace(channels=head.channels - 1),))
    for change in ({"network": None}, {"network": narrower}, {"descriptor": "hog"}):
        with pytest.raises(LivedetError, match="features are unknown"):
            replace(whole, **change)


def test_offline_it_says_so_in_one_line_and_goes_on_with_hog(folder, offline):
    done = offline("train", "set", "-o", "plain.npz")
    (line,) = (line for line in done.stderr.splitlines() if "huggingface" in line)
    assert "HOG" in line
    assert "--pretrained" in line
    assert Categories.load(folder / "plain.npz").descriptor == "hog"


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        (("--features", "pretrained"), 1, "cannot fetch"),
        (("--pretrained", "set"), 1, FILE),
        (("--pretrained", "red.png"), 1, "does not hold the weights"),
        (("--pretrained", "set", "--features", "sobel"), 2, "no use for --pretrained"),
    ],
)
def test_what_was_asked_for_is_never_replaced(folder, offline, options, status, cause):
    assert cause in message(offline("train", "set", "-o", "no.npz", *options, status=status))
    assert not (folder / "no.npz").exists()


def test_the_descriptor_is_the_networks_pooled_last_layer(tmp_path):
    place = write_stand_in(tmp_path / "network")
    side = WHOLE_PICTURE.side
    picture = cv2.resize(tinted("red", 0), (side, side))
    whole = np.array([[0, 0, side, side]], np.float32)
    expected = Features(load_backbone(place), WHOLE_PICTURE)(build_pyramid(picture), whole)[0]
    assert expected.any()
    np.testing.assert_allclose(pretrained_descriptor(place).describe(picture), expected, atol=1e-3)


def test_the_real_network_learns_airplanes_from_twenty_pictures(pretrained):
    if not (DATA / "objects/caltech").is_dir():
        pytest.skip("the Caltech pictures are absent")
    descriptor = pretrained_descriptor(pretrained)
    folders = [DATA / "objects/caltech" / name for name in ("background", "airplanes")]
    paths = [path for folder in folders for path in sorted(folder.iterdir())[:400:5]]
    pairs = np.array([both_ways(read_picture(path), descriptor) for path in paths])
    labels = np.repeat([0, 1], 80)
    known = np.arange(160) % 4 == 0
    classifier = fit_pictures(pairs[known], labels[known], random_state=0)
    assert classifier.score(pairs[~known, 0], labels[~known]) >= 0.96
