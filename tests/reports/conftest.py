import os
import shutil

import pytest
from selenium import webdriver

BROWSER_FLAGS = (
    "headless",
    "window-size=1200,700",
    "disable-background-networking",
    "disable-component-update",
    "disable-sync",
    "no-first-run",
)


@pytest.fixture
def browser(tmp_path):
    """A new one, with nothing stored, which downloads to `tmp_path`. No script may fail in it."""
    driver = shutil.which("chromedriver")
    if not driver:
        pytest.skip("chromedriver is not installed")
    options = webdriver.ChromeOptions()
    for flag in BROWSER_FLAGS:
        options.add_argument(f"--{flag}")
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    preferences = {
        "download.default_directory": str(tmp_path),
        "profile.default_content_setting_values.automatic_downloads": 1,
    }
    options.add_experimental_option("prefs", preferences)
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser
        assert [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"] == []
