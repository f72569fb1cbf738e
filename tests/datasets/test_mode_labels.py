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


@given(st.lists(AWKWARD_TEXT, min_size=1))
def test_any_text_survives_a_table(tmp_path, labels):
    with (tmp_path / "table.csv").open("w", encoding="utf-8", newline="") as file:
        table = TableWriter(file, ["mode", "label"])
        for row in enumerate(labels):
            table.write(row)
    rows = read_table(tmp_path / "table.csv", "mode", "label")
    assert [row["label"] for _, row in rows] == labels
