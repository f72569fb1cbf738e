import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

import livedet
from livedet.io.sinks import GrowingFile


@given(st.lists(st.one_of(st.binary(min_size=1, max_size=9), st.floats(0, 1), st.none())))
def test_a_growing_file_holds_what_a_plain_one_would(tmp_path, steps):
    """A step writes bytes, seeks to a share of the length, or flushes."""
    plain = io.BytesIO()
    growing = GrowingFile(tmp_path / "file")
    for step in steps:
        if step is None:
            growing.flush()
            assert (tmp_path / "file").read_bytes() == plain.getvalue()
        elif isinstance(step, bytes):
            assert growing.write(step) == plain.write(step)
        else:
            position = int(step * len(plain.getvalue()))
            assert growing.seek(position) == plain.seek(position)
        assert growing.tell() == plain.tell()
    growing.close()
    assert (tmp_path / "file").read_bytes() == plain.getvalue()


def test_a_model_that_cannot_have_its_name_is_kept(tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(type(tmp_path), "replace", refuse)
    with pytest.raises(OSError, match=r"kept in .*mine\.partial\.npz"):
        livedet.Model.load("hands").save(tmp_path / "mine.npz")
    assert len(livedet.Model.load(tmp_path / "mine.partial.npz").modes) == 1000
