import itertools
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from samples import hand, hand_frame, message, run, wait_for
from selenium.webdriver import ActionChains
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select

import livedet
from livedet.reports.modes import write_mode_page

HOSTILE = '=</script><img src=x onerror="document.title=1">, 手'
GAME = {"paper": "open", "rock": "fist", "scissors": "victory"}
FINGERTIPS = [4, 8, 12, 16, 20]
KNUCKLES = [5, 9, 13, 17]
MIDDLE_KNUCKLE = 9
WRIST = 0


class Page:
    """A user at the page of a model."""

    def __init__(self, browser, folder):
        self.browser = browser
        self.folder = folder
        self.downloads = itertools.count()

    def open(self, model, *options):
        run("modes", model, "-o", "page.html", "--overwrite", *options, cwd=self.folder)
        self.show()

    def show(self):
        self.browser.get((self.folder / "page.html").as_uri())

    def __getitem__(self, name):
        return self.browser.find_element("id", name)

    @property
    def cards(self):
        return self.browser.find_elements("tag name", "figure")

    def modes(self, selector="figure"):
        script = "return [...document.querySelectorAll(arguments[0])].map(one => +one.dataset.mode)"
        return self.browser.execute_script(script, selector)

    def selected(self):
        return self.modes("[aria-selected=true]")

    def labels(self):
        """In the order of the modes' numbers."""
        script = "return [...document.querySelectorAll('.label')].map(one => one.textContent)"
        labels = self.browser.execute_script(script)
        return [label for _, label in sorted(zip(self.modes(), labels, strict=True))]

    def press(self, *keys, holding=None):
        actions = ActionChains(self.browser)
        if holding:
            actions.key_down(holding).send_keys(*keys).key_up(holding).perform()
        else:
            actions.send_keys(*keys).perform()

    def label(self, place, label):
        """Give the card at that place a label, and return its mode."""
        self.cards[place].click()
        self.press(Keys.ENTER, label, Keys.ENTER)
        return self.modes()[place]

    def download(self):
        self.press("s", holding=Keys.CONTROL)
        return self.downloaded()

    def downloaded(self):
        path = self.folder / "mode-labels.csv"
        wait_for(lambda: path.exists() and path.stat().st_size, 30)
        return path.rename(self.folder / f"{next(self.downloads)}.csv")


@pytest.fixture
def page(browser, tmp_path):
    return Page(browser, tmp_path)


def applied(model, table):
    output = table.with_suffix(".npz")
    run("modes", model, "--labels", table, "-o", output)
    return output


def labels_of(model, changes=None):
    return livedet.Model.load(model).relabelled(changes or {}).modes.label.tolist()


def test_modes_are_labelled_with_the_mouse_and_text_stays_text(page, tmp_path, signs, sign_model):
    model = tmp_path / "<b>in.npz"
    livedet.Model.load(sign_model).relabelled({0: HOSTILE}).save(model)
    page.open(model, "--data", signs)
    cards = page.cards
    count_loaded = "return [...document.images].filter(i => i.naturalWidth).length"
    assert page.browser.execute_script(count_loaded) == 3 * len(cards)
    assert page.labels() == labels_of(model)

    cards[1].click()
    ActionChains(page.browser).key_down(Keys.SHIFT).click(cards[3]).key_up(Keys.SHIFT).perform()
    page["name"].send_keys("+" + HOSTILE)
    page["apply"].click()
    page.browser.refresh()
    page["download"].click()
    table = page.downloaded()
    assert page.browser.title.endswith("<b>in.npz")
    assert table.read_text("utf-8").count(",\"'+=") == 3
    changes = dict.fromkeys(page.modes()[1:4], "+" + HOSTILE)
    assert page.labels() == labels_of(applied(model, table)) == labels_of(model, changes)


def test_a_reload_keeps_the_work_until_it_is_discarded(page, sign_model):
    page.open(sign_model)
    changes = {page.label(2, "stop"): "stop"}
    page.browser.refresh()
    assert page.labels() == labels_of(sign_model, changes)
    assert "Restored" in page["status"].text
    page["discard"].click()
    assert page.labels() == labels_of(sign_model)
    page["undo"].click()
    page.browser.refresh()
    assert page.labels() == labels_of(sign_model, changes)


def test_kept_work_appears_on_no_other_models_page(page, tmp_path, sign_model):
    page.open(sign_model)
    mode = page.label(0, "stop")
    livedet.Model.load(sign_model).relabelled({mode: "later"}).save(tmp_path / "later.npz")
    page.open("later.npz")
    assert page.labels() == labels_of(tmp_path / "later.npz")


def test_two_tabs_share_their_work(page, sign_model):
    page.open(sign_model)
    first_tab = page.browser.current_window_handle
    page.browser.switch_to.new_window()
    page.show()
    changes = {page.label(0, "second tab"): "second tab"}
    page.browser.switch_to.window(first_tab)
    wait_for(lambda: "second tab" in page.labels(), 30)
    changes[page.label(1, "first tab")] = "first tab"
    page.browser.refresh()
    assert page.labels() == labels_of(sign_model, changes)


def test_a_browser_that_stores_nothing_says_so_and_still_works(page, sign_model):
    page.open(sign_model)
    page.browser.execute_script("Storage.prototype.setItem = () => { throw new Error('full'); }")
    changes = {page.label(0, "stop"): "stop"}
    assert "download before you leave" in page["status"].text
    assert labels_of(applied(sign_model, page.download())) == labels_of(sign_model, changes)


def test_a_second_file_does_not_undo_the_first(page, sign_model):
    page.open(sign_model)
    changes = {page.label(0, "first"): "first"}
    once = applied(sign_model, page.download())
    page.browser.execute_script("localStorage.clear()")  # as on another computer
    page.browser.refresh()
    changes[page.label(1, "second")] = "second"
    assert labels_of(applied(once, page.download())) == labels_of(sign_model, changes)


def test_another_models_file_is_refused(page, tmp_path, sign_model):
    page.open(sign_model)
    page.label(0, "stop")
    done = run("modes", "hands", "--labels", page.download(), "-o", tmp_path / "m.npz", status=1)
    assert "another model" in message(done)
    assert not (tmp_path / "m.npz").exists()


@pytest.mark.parametrize("typed", ["", "  "])
def test_enter_in_an_empty_box_erases_nothing(page, sign_model, typed):
    page.open(sign_model)
    page["all"].click()
    page["name"].send_keys(typed + Keys.ENTER)
    assert page.labels() == labels_of(sign_model)
    assert page.selected() == page.modes()
    assert "Type a label" in page["status"].text


def test_everything_can_be_done_from_the_keyboard(page, sign_model):
    page.open(sign_model)
    modes = page.modes()
    stops = []
    while not page.modes("figure:focus"):
        page.press(Keys.TAB)
        stops.append(page.browser.switch_to.active_element.get_attribute("id"))
        assert len(stops) < 15
    assert {"filter", "all", "none", "name", "remove", "undo", "discard", "download"} < set(stops)
    assert page.modes("figure[tabindex='0']") == modes[:1]

    page.press(Keys.RIGHT)
    page.press(Keys.RIGHT, Keys.RIGHT, Keys.RIGHT, Keys.LEFT, holding=Keys.SHIFT)
    page.press(Keys.END, Keys.SPACE)
    assert page.selected() == [*modes[1:4], modes[-1]]
    changes = dict.fromkeys(page.selected(), "stop")
    page.press(Keys.ENTER, "stop", Keys.ENTER)
    assert page.modes("figure:focus") == modes[-1:]

    page.press(Keys.HOME, Keys.DOWN)
    top = page.cards[0].rect
    under = page.browser.switch_to.active_element.rect
    assert under["x"] == top["x"]
    assert top["height"] < under["y"] - top["y"] < 2 * top["height"]
    page.press(Keys.UP, Keys.SPACE, Keys.DELETE)
    changes[modes[0]] = ""

    page.press("a", holding=Keys.CONTROL)
    page.press(Keys.ESCAPE)
    assert page.selected() == []
    page.press("a", holding=Keys.CONTROL)
    page.press(Keys.DELETE)
    assert set(page.labels()) == {""}
    page.press("z", holding=Keys.CONTROL)
    assert labels_of(applied(sign_model, page.download())) == labels_of(sign_model, changes)


def test_the_focus_stays_in_sight_and_outlives_its_card(page, sign_model):
    page.open(sign_model)
    Select(page["filter"]).select_by_value("=ring")
    shown = page.modes("figure:not([hidden])")
    assert {labels_of(sign_model)[mode] for mode in shown} == {"ring"}
    page.label(0, "stop")
    assert page.modes("figure:focus") == shown[1:2]

    Select(page["filter"]).select_by_value("")
    page.cards[0].click()
    in_sight = """
        const card = document.activeElement.getBoundingClientRect();
        const bar = document.forms[0].getBoundingClientRect();
        return card.top >= bar.bottom && card.bottom <= innerHeight"""
    for key in (Keys.END, Keys.UP, Keys.UP, Keys.UP, Keys.HOME):
        page.press(key)
        assert page.browser.execute_script(in_sight)


def drawn_tips(page, mode):
    """Where a card's skeleton has its dots, which are strokes of no length."""
    script = """
        const paths = document.querySelectorAll(`[data-mode="${arguments[0]}"] .skeleton path`);
        const boxes = [...paths].map(path => path.getBBox());
        return boxes.filter(box => !box.width && !box.height).map(box => [box.x, box.y])"""
    return np.array(page.browser.execute_script(script, mode))


def unlikeness(first, second):
    """Of two sets of points, whatever their places and sizes: 0 if alike, and at most 2."""
    first, second = (points - points.mean(0) for points in (first, second))
    return np.linalg.norm(first / np.linalg.norm(first) - second / np.linalg.norm(second))


def test_a_mode_with_keypoints_is_drawn_as_its_skeleton(page, tmp_path, detector):
    model = detector.model
    joints = np.array([hand(shape).joints[:, :2] / 320 for shape in GAME.values()])
    keypoints = joints[np.arange(len(model.modes)) % len(joints)]
    model = replace(model, modes=replace(model.modes, keypoints=keypoints))
    write_mode_page(model, tmp_path / "page.html", "hands", Path(), None)
    page.show()
    assert len(page.modes("figure:has(.skeleton)")) == len(model.modes)
    for mode, shown in enumerate(joints):
        assert unlikeness(drawn_tips(page, mode), shown[FINGERTIPS]) < 0.03


def test_the_shipped_modes_are_skeletons_that_bear_out_their_captions(page, detector):
    page.open("hands")
    modes = detector.model.modes
    assert len(page.modes("figure:has(.skeleton)")) == len(modes)
    keypoints = modes.keypoints.astype(float)
    for mode in range(0, len(modes), 100):
        assert unlikeness(drawn_tips(page, mode), keypoints[mode, FINGERTIPS]) < 0.05

    x, y = (keypoints[:, MIDDLE_KNUCKLE] - keypoints[:, WRIST]).T
    turn = np.degrees(np.arctan2(x, -y)) - modes.pose[:, 0]
    assert np.mean(np.abs((turn + 180) % 360 - 180) < 30) > 0.9
    reach = np.linalg.norm(keypoints - keypoints[:, [WRIST]], axis=2)
    raised = (reach[:, FINGERTIPS[1:]] > 1.3 * reach[:, KNUCKLES]).sum(1)
    for label, fingers in {"fist": 0, "point": 1, "victory": 2, "open": 4}.items():
        assert np.mean(raised[modes.label == label] == fingers) > 0.8


def test_taught_shapes_are_drawn_renamed_and_merged(page, tmp_path):
    for label, shape in GAME.items():
        (tmp_path / "game" / label).mkdir(parents=True)
        for number in range(3):
            frame, _ = hand_frame(shape, tone=number / 3)
            cv2.imwrite(str(tmp_path / "game" / label / f"{number}.png"), frame)
    model = tmp_path / "game.npz"
    livedet.train(tmp_path / "game", base="hands", progress=False).save(model)
    page.open(model)
    assert page.labels() == list(GAME)
    for number in range(len(GAME)):
        tips = drawn_tips(page, number)
        apart = [
            min(unlikeness(tips, hand(shape).joints[FINGERTIPS, :2] * (x, 1)) for x in (1, -1))
            for shape in GAME.values()
        ]
        assert np.argmin(apart) == number

    def given(model):
        detector = livedet.Detector(model)
        return [str(detector(hand_frame(shape)[0]).label[0]) for shape in GAME.values()]

    page.label(1, "a stone")
    renamed = applied(model, page.download())
    assert given(renamed) == ["paper", "a stone", "scissors"]
    page.label(2, "paper")
    assert given(applied(renamed, page.download())) == ["paper", "a stone", "paper"]


def test_a_page_is_never_written_over_a_model(tmp_path, sign_model):
    assert "page" in message(run("modes", sign_model, "-o", tmp_path / "m.npz", status=2))


def test_a_mistyped_data_folder_is_explained(tmp_path, sign_model):
    done = run("modes", sign_model, "-o", "p.html", "--data", "nowhere", cwd=tmp_path, status=1)
    assert "nowhere" in message(done)
