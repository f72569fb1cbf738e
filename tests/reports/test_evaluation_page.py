from samples import run, write_signs


def test_evaluate_uses_the_test_split_and_writes_a_report(tmp_path, sign_model):
    write_signs(tmp_path / "<i>set/train", 3)
    write_signs(tmp_path / "<i>set/test", 12, first=100)
    options = ("--report", "page.html", "--threshold", 0.999999)
    done = run("evaluate", sign_model, "<i>set", *options, cwd=tmp_path)
    assert "12 pictures of the test split" in done.stderr
    figures = {name: float(value) for name, value in map(str.split, done.stdout.splitlines())}
    assert figures["ap50"] > 0.9 > figures["recall"]
    assert {"precision", "false_per_frame", "mask_iou", "label_accuracy"} < figures.keys()
    page = (tmp_path / "page.html").read_text()
    assert page.count("data:image/jpeg") == round(12 * (1 - figures["recall"]))
    assert "<i>" not in page
