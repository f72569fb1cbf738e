import os
import shutil

import pytest
from samples import message, run, wait_for
from selenium import webdriver
from selenium.webdriver.common.keys import Keys

import livedet

HOSTILE = '=</script><img src=x onerror="document.title=1">, 手'
BROWSER_FLAGS = (
    "headless",
    "disable-background-networking",
    "disable-component-update",
    "disable-sync",
    "no-first-run",
)


@pytest.fixture
def browser(tmp_path):
    driver = shutil.which("chromedriver")
    if not driver:
        pytest.skip("chromedriver is not installed")
    options = webdriver.ChromeOptions()
    for flag in BROWSER_FLAGS:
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
    count_loaded = "return [...document.images].filter(i => i.naturalWidth).length"
    assert browser.execute_script(count_loaded) == 3 * len(cards) == 3 * len(before.modes)

    cards[1].click()
    actions = webdriver.ActionChains(browser)
    actions.key_down(Keys.SHIFT).click(cards[3]).key_up(Keys.SHIFT).perform()
    browser.find_element("id", "name").send_keys("+round, red" + Keys.ENTER)
    browser.find_element("id", "download").click()
    wait_for((tmp_path / "mode-labels.csv").exists)
    assert browser.title.endswith("in.npz")
    assert "\n0,\"'=" in (tmp_path / "mode-labels.csv").read_text("utf-8")

    run("modes", "in.npz", "--labels", "mode-labels.csv", "-o", "out.npz", cwd=tmp_path)
    chosen = [int(card.get_attribute("data-mode")) for card in cards[1:4]]
    expected = before.relabelled(dict.fromkeys(chosen, "+round, red"))
    after = livedet.Model.load(tmp_path / "out.npz")
    assert after.modes.label.tolist() == expected.modes.label.tolist()


def test_a_page_is_never_written_over_a_model(tmp_path, sign_model):
    assert "page" in message(run("modes", sign_model, "-o", tmp_path / "m.npz", status=2))
