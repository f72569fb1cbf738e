"""The manual's examples run as they are written, page by page."""

import importlib.util
import pkgutil
import re
import shlex
import shutil
from unittest.mock import Mock

import cv2
import numpy as np
import pympi
import pytest
from samples import ROOT, hand_frame, run, sign_scene

from livedet.synthetic.clutter import clutter

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture(scope="module")
def files(tmp_path_factory, clip, signs, sign_model):
    """All that the examples name."""
    folder = tmp_path_factory.mktemp("examples")
    rng = np.random.default_rng(0)
    for name in ("corpus", "pictures/rings", "pictures/background"):
        (folder / name).mkdir(parents=True)
    for name in ("clip.mp4", "corpus/clip.mp4"):
        shutil.copy(clip, folder / name)
    shutil.copytree(signs, folder / "dataset")
    shutil.copy(sign_model, folder / "signs.npz")
    cv2.imwrite(str(folder / "photo.jpg"), hand_frame()[0])
    for seed in range(8):
        cv2.imwrite(str(folder / f"pictures/rings/{seed}.png"), sign_scene(seed, "ring")[0])
        cv2.imwrite(str(folder / f"pictures/background/{seed}.png"), clutter((64, 64), rng))
    for name in ("frames", "gestures/fist", "gestures/open"):
        (folder / name).mkdir(parents=True)
        for number in range(3):
            frame, _ = hand_frame("fist" if "fist" in name else "open", tone=number / 3)
            cv2.imwrite(str(folder / f"{name}/{number:04}.jpg"), frame)
    (folder / "mode-labels.csv").write_text("mode,label\n0,stop\n")
    pympi.Eaf().to_file(str(folder / "glosses.eaf"))
    return folder


def examples(page):
    """Python blocks, and the commands that no comment marks as needing a device or a network."""
    for language, code in re.findall(r"```(python|sh)\n(.*?)```", page.read_text(), re.DOTALL):
        if language == "python":
            yield code
        else:
            lines = (line for line in code.splitlines() if line.startswith("livedet "))
            yield from (shlex.split(line, True)[1:] for line in lines if "# needs" not in line)


@pytest.mark.parametrize("page", [p for p in PAGES if any(examples(p))], ids=lambda p: p.name)
def test_the_examples_run(page, files, tmp_path, monkeypatch, request):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "work"))
    capture = cv2.VideoCapture
    names = {}
    monkeypatch.setattr(cv2, "VideoCapture", lambda _: capture("clip.mp4"))
    monkeypatch.setattr(cv2, "imshow", Mock())
    monkeypatch.setattr(cv2, "waitKey", lambda _: -1)
    for example in examples(page):
        if isinstance(example, str):
            if "virtualcam" in example:
                if not importlib.util.find_spec("pyvirtualcam"):
                    continue  # it has no wheel for this Python
                request.getfixturevalue("sent")
            exec(example, names)
            assert cv2.imshow.called or "imshow" not in example
        else:
            assert "Traceback" not in run(*example).stderr


@pytest.mark.parametrize("page", [*PAGES, ROOT / "weights/README.md"], ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_papers_page_names_code_that_exists():
    sections = (ROOT / "docs/papers.md").read_text().split("\n## ")[1:]
    for section, package in zip(sections, ("livedet.training.svm", "livedet"), strict=True):
        names = re.findall(r"`(\w+\.[\w.]+)`", section)
        assert len(names) > 8
        for name in names:
            assert pkgutil.resolve_name(name if name.startswith("livedet") else f"{package}.{name}")
