import os
import shutil
import time
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from samples import message, run, write_signs
from selenium import webdriver
from selenium.webdriver.common.keys import Keys

import livedet
from livedet.boxes import centred
from livedet.datasets.scenes import Instance, Scene
from livedet.evaluation.metrics import Evaluation, mark
from livedet.io.tables import TableWriter, read_table
from livedet.reports.modes import read_mode_labels

HOSTILE = '=</script><img src=x onerror="document.title=1">, 手'


def detections(boxes, scores, **more):
    count = len(boxes)
    columns = {
        "label": np.full(count, ""),
        "pose": np.zeros((count, 0)),
        "soft_masks": np.full((count, 8, 8), 255, np.uint8),
    }
    return replace(
        livedet.Detections.empty(),
        xyxy=np.asarray(boxes, np.float32),
        score=np.asarray(scores),
        **columns | more,
    )


@pytest.mark.parametrize("seed", range(3))
def test_average_precision_is_cocos(seed):
    rng = np.random.default_rng(seed)
    marks = []
    notes = []
    results = []
    for image in range(25):
        truth = centred(rng.uniform(0, 200, (4, 2)), rng.uniform(30, 70, (4, 2))).astype(float)
        boxes = truth[rng.integers(0, 4, 7)] + rng.normal(0, 6, (7, 4))
        scores = np.sort(rng.random(7))[::-1]
        scene = Scene(
            np.zeros((1, 1, 3)), [Instance(box, ignored=i == 3) for i, box in enumerate(truth)]
        )
        marks.append(mark(scene, detections(boxes, scores)))
        common = {"image_id": image, "category_id": 1, "area": 1}
        notes += [
            {
                **common,
                "id": len(notes) + i + 1,
                "bbox": [*b[:2], *b[2:] - b[:2]],
                "iscrowd": i == 3,
            }
            for i, b in enumerate(truth)
        ]
        results += [
            {**common, "bbox": [*b[:2], *b[2:] - b[:2]], "score": s}
            for b, s in zip(boxes, scores, strict=True)
        ]
    coco = COCO()
    coco.dataset = {
        "info": {},
        "images": [{"id": i} for i in range(25)],
        "annotations": notes,
        "categories": [{"id": 1}],
    }
    coco.createIndex()
    oracle = COCOeval(coco, coco.loadRes(results), "bbox")
    oracle.evaluate()
    oracle.accumulate()
    assert Evaluation(marks).average_precision() == pytest.approx(
        oracle.eval["precision"][0, :, 0, 0, 2].mean()
    )


def test_figures_on_a_case_worked_by_hand():
    half = np.zeros((8, 8), np.uint8)
    half[:4] = 255
    truth = [
        Instance(np.array([0, 0, 10, 10]), half, "a", (350,)),
        Instance(np.array([50, 50, 60, 60]), half, "b", (0,)),
    ]
    found = detections(
        [[0, 0, 10, 10], [80, 0, 90, 9], [50, 50, 60, 60]],
        [0.9, 0.8, 0.2],
        label=np.array(["a", "a", "b"]),
        pose=np.full((3, 1), 10),
        pose_names=("turn",),
    )
    figures = Evaluation([mark(Scene(half, truth), found)]).figures(0.5, [("turn", True)])
    expected = {
        "precision": 0.5,
        "recall": 0.5,
        "false_per_frame": 1,
        "mask_iou": 0.25,
        "label_accuracy": 0.5,
        "turn_error": 20,
    }
    assert figures == pytest.approx({"ap50": 0.835, "ap30": 0.835, **expected}, abs=0.01)


def test_evaluate_uses_the_test_split_and_writes_a_report(tmp_path, sign_model):
    write_signs(tmp_path / "<i>set/train", 3)
    write_signs(tmp_path / "<i>set/test", 12, first=100)
    done = run(
        "evaluate",
        sign_model,
        "<i>set",
        "--report",
        "page.html",
        "--threshold",
        0.999999,
        cwd=tmp_path,
    )
    assert "12 pictures of the test split" in done.stderr
    figures = {name: float(value) for name, value in map(str.split, done.stdout.splitlines())}
    assert figures["ap50"] > 0.9 > figures["recall"]
    assert {"precision", "false_per_frame", "mask_iou", "label_accuracy"} < figures.keys()
    page = (tmp_path / "page.html").read_text()
    assert page.count("data:image/jpeg") == round(12 * (1 - figures["recall"]))
    assert "<i>" not in page


@pytest.fixture
def browser(tmp_path):
    if not (driver := shutil.which("chromedriver")):
        pytest.skip("chromedriver is not installed")
    options = webdriver.ChromeOptions()
    for flag in (
        "headless",
        "disable-background-networking",
        "disable-component-update",
        "disable-sync",
        "no-first-run",
    ):
        options.add_argument(f"--{flag}")
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.add_experimental_option("prefs", {"download.default_directory": str(tmp_path)})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser


def test_modes_are_labelled_in_a_real_browser(tmp_path, signs, sign_model, browser):
    before = livedet.Model.load(sign_model).relabelled({0: HOSTILE})
    before.save(tmp_path / "in.npz")
    run("modes", "in.npz", "-o", "page.html", "--data", signs, cwd=tmp_path)
    browser.get((tmp_path / "page.html").as_uri())
    cards = browser.find_elements("tag name", "figure")
    assert (
        browser.execute_script("return [...document.images].filter(i => i.naturalWidth).length")
        == 3 * len(cards)
        == 3 * len(before.modes)
    )
    cards[1].click()
    webdriver.ActionChains(browser).key_down(Keys.SHIFT).click(cards[3]).key_up(
        Keys.SHIFT
    ).perform()
    browser.find_element("id", "name").send_keys("+round, red" + Keys.ENTER)
    browser.find_element("id", "download").click()
    for _ in range(600):
        time.sleep(0.05 * (not (tmp_path / "mode-labels.csv").exists()))
    assert browser.title.endswith("in.npz")
    assert "\n0,\"'=" in (tmp_path / "mode-labels.csv").read_text("utf-8")

    run("modes", "in.npz", "--labels", "mode-labels.csv", "-o", "out.npz", cwd=tmp_path)
    expected = before.relabelled(
        {int(card.get_attribute("data-mode")): "+round, red" for card in cards[1:4]}
    )
    assert (
        livedet.Model.load(tmp_path / "out.npz").modes.label.tolist()
        == expected.modes.label.tolist()
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"mode,label\n99999,a", "line 2"),
        (b"mode,label\n1,a\n1,b", "another label"),
        (b"mode,label\n1,a,b", "quotes"),
        (b"mode,label\n1,caf\xe9", "UTF-8"),
        (b"1,a", "header"),
    ],
)
def test_a_bad_label_file_is_explained(tmp_path, text, cause):
    (tmp_path / "labels.csv").write_bytes(text)
    with pytest.raises(livedet.LivedetError, match=cause):
        read_mode_labels(tmp_path / "labels.csv", 10)


def test_a_page_is_never_written_over_a_model(tmp_path, sign_model):
    assert "page" in message(run("modes", sign_model, "-o", tmp_path / "m.npz", status=2))


@given(
    st.lists(
        st.text("=+-@'\",;a手 \n", min_size=1).filter(lambda text: text == text.strip()), min_size=1
    )
)
def test_any_text_survives_a_table(tmp_path, labels):
    with (tmp_path / "table.csv").open("w", encoding="utf-8", newline="") as file:
        table = TableWriter(file, ["mode", "label"])
        for row in enumerate(labels):
            table.write(row)
    assert [
        row["label"] for _, row in read_table(tmp_path / "table.csv", "mode", "label")
    ] == labels
