from labelled_sets import LINE, PNG, pictures, read, voc_object, voc_of, yolo_of


def test_it_says_what_was_read_and_what_was_skipped(tmp_path):
    files = yolo_of("train/a", "train/b", "val/c", "test/d") | pictures(
        "train/e.png", "train/f.png"
    )
    files |= {"classes.txt": "mug\ncup", "train/a.txt": LINE + "1 .8 .5 .2 .2", "train/b.txt": ""}
    assert read(tmp_path, files).summary() == [
        "read 4 pictures (1 of background) with 4 objects",
        "splits: 2 train, 1 val, 1 test (never trained on)",
        "2 classes: mug (3), cup (1)",
        f"skipped {tmp_path / 'set/train/e.png'}: it has no label file; "
        "an empty one marks background (and 1 like it)",
    ]


def test_it_stays_short_and_shows_every_cause(tmp_path):
    objects = "".join(voc_object(name=f"sign {number}") * 2 for number in range(300))
    files = {"a.png": PNG, "a.xml": voc_of("a.png", objects + voc_object(name="rare"))}
    files |= {f"b{number}.xml": voc_of(f"b{number}.png") for number in range(50)}
    files |= {"z.xml": voc_of("z.png"), "z.png": "text"}
    lines = read(tmp_path, files).summary()
    assert len(lines) == 5
    assert lines[2].startswith("301 classes: sign 0 (2), ")
    assert lines[2].endswith("rare (1)")
    assert len(lines[2]) < 250
    assert lines[3].endswith("(and 49 like it)")
    assert lines[4].endswith("it is not a picture")


def test_it_warns_of_what_is_probably_a_slip(tmp_path):
    files = yolo_of("train/a", "test/b") | {
        "classes.txt": "mug\nMug",
        "test/b.txt": "1 .4 .5 .4 .6",
    }
    files["train/a.txt"] += "0 .1"
    assert [line for line in read(tmp_path, files).summary() if "warning" in line] == [
        "warning: 'Mug' and 'mug' are spelt differently, so they are two classes",
        "warning: only the test split has the class 'Mug', which will not be learnt",
        "warning: no background is taken from 1 picture with an object that could not be read",
    ]
