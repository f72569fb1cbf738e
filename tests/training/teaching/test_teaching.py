import numpy as np
import pytest
from samples import SIZE, compose, hand, message, room, run, shifted, write_video

import livedet
from livedet.boxes import iou
from livedet.training.teaching.template_tracker import TemplateTracker

HANDS = [
    shifted(hand("victory", length=100 + 4 * (n // 6)), 70 * np.sin(n / 7), 20 * np.sin(n / 4))
    for n in range(48)
]


def test_the_tracker_follows_knows_when_it_is_lost_and_recovers():
    track = TemplateTracker(compose(room(SIZE), HANDS[0]), HANDS[0].box)
    assert min(iou(track(compose(room(SIZE), one)), one.box) for one in HANDS[1:14]) > 0.7
    assert [track(room(SIZE)) for _ in range(3)] == [None] * 3
    assert iou(track(compose(room(SIZE), HANDS[33])), HANDS[33].box) > 0.6


def test_one_box_teaches_an_object_that_is_then_found_elsewhere(tmp_path):
    frames = [compose(room(SIZE), one) for one in HANDS]
    empty = [room(SIZE)]
    write_video(tmp_path / "shown.mp4", empty * 5 + frames[:30] + empty * 8 + frames[30:])
    x0, y0, x1, y1 = HANDS[0].box
    options = ("--at", 0.2, "--box", f"{x0},{y0},{x1 - x0},{y1 - y0}", "--label", "peace")
    done = run("teach", "shown.mp4", "-o", "v.npz", *options, cwd=tmp_path)
    assert "48 of 56 frames" in done.stderr
    detector = livedet.Detector(tmp_path / "v.npz")
    for seed, one in enumerate(HANDS[::6], 1):
        found = detector(compose(room(SIZE, seed), one))
        assert found.label.tolist() == ["peace"]
        assert iou(found.xyxy[0], one.box) > 0.5


@pytest.mark.parametrize(
    ("box", "status"), [(["--box", "1,2,3"], 2), (["--box", "900,900,50,50"], 1), ([], 2)]
)
def test_a_bad_or_missing_box_is_explained(tmp_path, clip, no_display, box, status):
    assert "box" in message(run("teach", clip, "-o", tmp_path / "m.npz", *box, status=status))
