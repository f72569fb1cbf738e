import signal
from unittest.mock import Mock

import numpy as np
import pytest
from samples import SIZE, compose, hand, message, room, run, shifted, write_video

import livedet
from livedet.boxes import iou
from livedet.cli import teach
from livedet.cli.messages import SIGNALLED
from livedet.training.teaching.checks import check_following
from livedet.training.teaching.demonstration import Demonstration
from livedet.training.teaching.template_tracker import TemplateTracker

HANDS = [
    shifted(hand("victory", length=100 + 4 * (n // 6)), 70 * np.sin(n / 7), 20 * np.sin(n / 4))
    for n in range(48)
]


def as_option(box):
    x0, y0, x1, y1 = box
    return f"--box={x0},{y0},{x1 - x0},{y1 - y0}"


def shown(count):
    return [compose(room(SIZE), one) for one in HANDS[:count]]


def refusal(folder, frames, *options):
    """The one line with which a lesson is refused."""
    write_video(folder / "lesson.mp4", frames)
    done = run("teach", "lesson.mp4", "-o", "m.npz", *options, cwd=folder, status=1)
    assert [path.name for path in folder.iterdir()] == ["lesson.mp4"]
    return message(done)


def test_the_tracker_follows_knows_when_it_is_lost_and_recovers():
    track = TemplateTracker(compose(room(SIZE), HANDS[0]), HANDS[0].box)
    assert min(iou(track(compose(room(SIZE), one)), one.box) for one in HANDS[1:14]) > 0.7
    assert [track(room(SIZE)) for _ in range(3)] == [None] * 3
    assert iou(track(compose(room(SIZE), HANDS[33])), HANDS[33].box) > 0.6


def test_one_box_teaches_an_object_that_is_then_found_elsewhere(tmp_path):
    frames = shown(48)
    empty = [room(SIZE)]
    write_video(tmp_path / "shown.mp4", empty * 5 + frames[:30] + empty * 8 + frames[30:])
    options = ("--at", 0.2, as_option(HANDS[0].box), "--label", "peace", "--effort", 0.3)
    done = run("teach", "shown.mp4", "-o", "v.npz", *options, cwd=tmp_path)
    assert "48 of 56 frames (86%), and first lost it at 1.4 s" in done.stderr
    assert "warning" not in done.stderr
    detector = livedet.Detector(tmp_path / "v.npz")
    for seed, one in enumerate(HANDS[::6], 1):
        found = detector(compose(room(SIZE, seed), one))
        assert found.label.tolist() == ["peace"]
        assert iou(found.xyxy[0], one.box) > 0.5


def test_an_object_that_is_soon_lost_is_refused(tmp_path):
    line = refusal(tmp_path, shown(7) + [room(SIZE)] * 136, as_option(HANDS[0].box))
    assert "7 of 143 frames (5%), and first lost it at 0.3 s" in line


def test_a_blank_box_is_refused(tmp_path):
    wall = np.random.default_rng(0).normal(180, 4, (240, 320, 3)).astype(np.uint8)
    assert "nothing to see" in refusal(tmp_path, [wall] * 20, "--box=50,50,90,90")


def demonstration(found, seen, speed=0.2):
    made = Demonstration()
    for number in range(found):
        made.add(
            np.zeros((40, 200, 3), np.uint8), np.array([0, 0, 30, 30]) + np.multiply(speed, number)
        )
    for number in range(found, seen):
        made.miss(number / 25)
    return made


@pytest.mark.parametrize(("found", "seen"), [(1, 1), (9, 9), (19, 152), (74, 9000)])
def test_too_few_frames_are_refused(found, seen):
    with pytest.raises(livedet.LivedetError, match=f"{found} of {seen} frames"):
        check_following(demonstration(found, seen))


@pytest.mark.parametrize(
    ("found", "seen", "speed", "warning"),
    [
        (17, 40, 0.2, "lost"),
        (75, 9000, 0.1, "lost"),
        (40, 40, 0, "never moved"),
        (40, 40, (0.5, 0.5, 0, 0), "shrank to 35%"),
    ],
)
def test_a_doubtful_lesson_gets_a_warning(found, seen, speed, warning):
    assert warning in check_following(demonstration(found, seen, speed))[-1]


def teach_here(*arguments):
    return teach.command.main([*map(str, arguments)], standalone_mode=False)


def test_a_model_that_fails_on_its_own_lesson_is_not_written(tmp_path, monkeypatch, detector):
    failing = Mock(model=detector.model, figures={"precision": 0.23, "recall": 0.05})
    monkeypatch.setattr(Demonstration, "train", lambda *_: failing)
    lesson = write_video(tmp_path / "lesson.mp4", shown(12))
    with pytest.raises(livedet.LivedetError, match="fails on its own lesson"):
        teach_here(lesson, "-o", tmp_path / "m.npz", as_option(HANDS[0].box))
    assert not (tmp_path / "m.npz").exists()


@pytest.mark.parametrize("status", [0, SIGNALLED + signal.SIGINT])
def test_the_exit_status_is_that_of_the_playback(tmp_path, monkeypatch, detector, status):
    x0, y0, x1, y1 = HANDS[0].box
    window = Mock(**{"select.return_value": (x0, y0, x1 - x0, y1 - y0), "show.return_value": ""})
    sound = Mock(model=detector.model, figures={"precision": 1, "recall": 1}, summary=list)
    monkeypatch.setattr("livedet.io.video.window.Window", lambda: window)
    monkeypatch.setattr("livedet.cli.playing.play", lambda source, *_: source.close() or status)
    monkeypatch.setattr(Demonstration, "train", lambda *_: sound)
    lesson = write_video(tmp_path / "lesson.mp4", shown(12))
    assert teach_here(lesson, "-o", tmp_path / "m.npz") == status
    assert (tmp_path / "m.npz").exists()


SHAPES = ("--base", "hands", "--label", "peace", "--label", "rock")


def test_each_shape_is_reported(tmp_path):
    fists = [compose(room(SIZE), shifted(hand("fist"), x)) for x in range(24)]
    write_video(tmp_path / "lesson.mp4", shown(24) + fists[:16] + [room(SIZE)] * 8)
    done = run("teach", "lesson.mp4", "-o", "m.npz", *SHAPES, cwd=tmp_path)
    assert "followed peace in 10 of 10 sampled frames" in done.stderr
    assert "followed rock in 7 of 10 sampled frames" in done.stderr


def test_a_shape_that_is_hardly_seen_is_refused(tmp_path):
    assert "rock in 2 of 10" in refusal(tmp_path, shown(30) + [room(SIZE)] * 18, *SHAPES)


def test_one_shape_under_two_labels_is_refused(tmp_path):
    assert "cannot be told apart" in refusal(tmp_path, shown(24) * 2, *SHAPES)


@pytest.mark.parametrize(
    ("box", "status"), [(["--box", "1,2,3"], 2), (["--box", "900,900,50,50"], 1), ([], 2)]
)
def test_a_bad_or_missing_box_is_explained(tmp_path, clip, no_display, box, status):
    assert "box" in message(run("teach", clip, "-o", tmp_path / "m.npz", *box, status=status))
