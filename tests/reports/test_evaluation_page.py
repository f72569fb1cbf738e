import json

from samples import run, write_signs

import livedet


def texts(browser, selector):
    return [element.text for element in browser.find_elements("css selector", selector)]


def test_the_page_says_what_was_scored_and_shows_every_miss(tmp_path, sign_model, browser):
    write_signs(tmp_path / "<i>set/train", 3)
    write_signs(tmp_path / "<i>set/test", 12, first=100)
    (tmp_path / "<i>set/test/100.png").write_bytes(b"no picture")
    options = ("--report", "page.html", "--threshold", 1, "--json")
    results = json.loads(run("evaluate", sign_model, "<i>set", *options, cwd=tmp_path).stdout)
    assert results["ap50"] > 0.9 > results["recall"]

    browser.get((tmp_path / "page.html").as_uri())
    [text] = texts(browser, "body")
    for said in ("11 pictures of the test split", "3 pictures of the train split", "100.png"):
        assert said in text
    assert "<i>set" in text
    assert texts(browser, "i, .warning") == []
    assert len(texts(browser, "figure")) == round(11 * (1 - results["recall"]))
    assert not {"ap50", "false_per_frame", "mask_iou"} & set(text.split())


def test_the_page_warns_of_training_data_and_shows_confusions(tmp_path, signs, sign_model, browser):
    model = livedet.Model.load(sign_model)
    rings = {mode: "<i>odd" for mode, label in enumerate(model.modes.label) if label == "ring"}
    model.relabelled(rings).save(tmp_path / "m.npz")
    run("evaluate", "m.npz", signs, "--report", "page.html", cwd=tmp_path)

    browser.get((tmp_path / "page.html").as_uri())
    [warning] = texts(browser, ".warning")
    assert "training data" in warning
    assert texts(browser, "[aria-label=Labels] tbody th") == ["ring", "triangle"]
    assert texts(browser, "[aria-label=Confusions] tbody tr")[0].startswith("ring <i>odd")
    assert any("ring taken for <i>odd" in caption for caption in texts(browser, "figcaption"))
    assert "in use" in texts(browser, "[aria-label='Choosing a threshold']")[0]
    assert texts(browser, "i") == []
