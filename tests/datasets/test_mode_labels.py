import pytest
from hypothesis import given
from hypothesis import strategies as st

import livedet
from livedet.datasets.mode_labels import read_mode_labels
from livedet.io.tables import TableWriter, read_table

AWKWARD_TEXT = st.text("=+-@'\",;a手 \n", min_size=1).filter(lambda text: text == text.strip())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"mode,label\n99999,a", "line 2"),
        (b"mode,label\n-1,a", "line 2"),
        (b"mode,label\n1.5,a", "line 2"),
        (b"mode,label\n1.000,a", "line 2"),
        (b"mode,label\n1,a\n1,b", "another label"),
        (b"mode,label\n1,a,b", "quotes"),
        (b"mode,label\n1,caf\xe9", "UTF-8"),
        (b"1,a", "header"),
        (b"mode,label,model\n", "labels no mode"),
        (b"mode,label,model\n1,a,theirs", "another model"),
        (b"mode,label,model\n99999,a,theirs", "another model"),
        (b"mode,label,model\n1,a,mine\n2,b,theirs", "another model"),
    ],
)
def test_a_bad_label_file_is_explained(tmp_path, text, cause):
    (tmp_path / "labels.csv").write_bytes(text)
    with pytest.raises(livedet.LivedetError, match=cause):
        read_mode_labels(tmp_path / "labels.csv", [""] * 10, "mine")


def read(tmp_path, text, current):
    (tmp_path / "labels.csv").write_text(text, "utf-8", newline="")
    return read_mode_labels(tmp_path / "labels.csv", current, "mine")


def as_in_version_1(labels):
    """Its page listed every mode, and did not name the model."""
    return "\ufeffmode,label\r\n" + "".join(f'{n},"{one}"\r\n' for n, one in enumerate(labels))


def test_rows_that_a_user_adds_need_not_name_the_model(tmp_path):
    text = "mode,label,model\n1,,MINE\n2,b"
    assert read(tmp_path, text, ["a"] * 3) == ({1: "", 2: "b"}, True)


def test_a_file_written_by_hand_is_taken_unchecked(tmp_path):
    assert read(tmp_path, "mode,label\n0,b\n1,", ["a"] * 40) == ({0: "b", 1: ""}, False)


def test_numbers_and_labels_are_read_as_a_data_sets_are(tmp_path):
    text = "mode;label\n1,00;cafe\u0301\n2E+00;big\u00a0 dog\0"
    assert read(tmp_path, text, ["a"] * 40).labels == {1: "caf\u00e9", 2: "big dog"}


def test_a_file_from_version_1_erases_nothing(tmp_path):
    current = ["from the first file"] + [""] * 31
    text = as_in_version_1([""] * 31 + ["new"])
    assert read(tmp_path, text, current).labels == {31: "new"}


def test_a_file_from_version_1_may_change_many_labels(tmp_path):
    current = ["a", "b"] * 16
    labels = ["b"] * 6 + ["c"] * 10 + current[16:]
    assert read(tmp_path, as_in_version_1(labels), current).labels == dict(enumerate(labels))


@pytest.mark.parametrize(
    ("labels", "cause"),
    [(["a"] * 32, "32 modes and this one has 48"), (list("bcda" * 12), "on other modes")],
)
def test_another_models_file_from_version_1_is_refused_unless_the_user_insists(
    tmp_path, labels, cause
):
    current = list("abcd" * 12)
    with pytest.raises(livedet.LivedetError, match=f"{cause}.*holds mine"):
        read(tmp_path, as_in_version_1(labels), current)
    named = as_in_version_1(labels).replace("label", "label,model").replace('"\r', '",mine\r', 1)
    assert read(tmp_path, named, current).labels == dict(enumerate(labels))


@given(st.lists(AWKWARD_TEXT, min_size=1))
def test_any_text_survives_a_table(tmp_path, labels):
    with (tmp_path / "table.csv").open("w", encoding="utf-8", newline="") as file:
        table = TableWriter(file, ["mode", "label"])
        for row in enumerate(labels):
            table.write(row)
    rows = read_table(tmp_path / "table.csv", "mode", "label")
    assert [row["label"] for _, row in rows] == labels
