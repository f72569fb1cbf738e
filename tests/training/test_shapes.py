"""Teaching the hand model a user's own shapes."""

import json
import re
from dataclasses import replace

import cv2
import numpy as np
import pytest
from samples import SIZE, compose, read_lines, room, write_video

import livedet
from livedet.io.video.source import Frames
from livedet.synthetic.hand import Look, render_hand
from livedet.synthetic.skeleton import SHAPES
from livedet.training.shapes.examples import Describer
from livedet.training.shapes.recording import Recorder
from livedet.training.shapes.trainer import teach_shapes

POSES = {
    "rock": SHAPES["fist"],
    "paper": SHAPES["flat"],
    "✂ scissors": SHAPES["victory"],
    "up": SHAPES["point"],
    "down": replace(SHAPES["point"], view=(180, 0, 0)),
    "left": replace(SHAPES["point"], view=(-90, 0, 0)),
    "right": replace(SHAPES["point"], view=(90, 0, 0)),
    "open": SHAPES["open"],
    "ok": SHAPES["ok"],
}
GAME = ("rock", "paper", "✂ scissors")


def rendering(label, seed, left=False, centre=(160, 120), length=110):
    rng = np.random.default_rng(seed)
    pose = POSES[label]
    pose = replace(pose, view=tuple(pose.view + rng.normal(0, 7, 3)))
    return render_hand(pose, Look(tone=rng.random(), left=left), SIZE, centre, length)


def photo(label, seed, left=False):
    return compose(room(SIZE, seed), rendering(label, seed, left))


def write_folders(root, labels, count=6):
    for label in labels:
        (root / label).mkdir(parents=True)
        for seed in range(count):
            cv2.imwrite(str(root / label / f"{seed}.jpg"), photo(label, seed))
    return root


def given(model, label, left=False):
    detector = livedet.Detector(model)
    return [detector(photo(label, seed, left)).label[0] for seed in range(100, 110)]


def learns(model, labels, left=False):
    return all(given(model, label, left).count(label) >= 9 for label in labels)


@pytest.fixture(scope="module")
def game(tmp_path_factory):
    folder = write_folders(tmp_path_factory.mktemp("shapes") / "game", GAME)
    livedet.train(folder, base="hands", progress=False).save(folder.parent / "game.npz")
    return folder.parent / "game.npz"


@pytest.mark.parametrize("left", [False, True])
def test_shapes_that_one_hand_taught_are_known_in_either(game, left):
    assert learns(game, GAME, left)


def test_a_shape_unlike_any_taught_gets_no_label(game):
    assert given(game, "down").count("") >= 9
    assert livedet.Detector(game)(photo("rock", 0)).labels == ("", *sorted(GAME))


def test_the_finder_is_the_base_models(game, detector):
    taught, base = (one(photo("paper", 50)) for one in (livedet.Detector(game), detector))
    for name in ("xyxy", "score", "keypoints", "pose", "soft_masks"):
        np.testing.assert_array_equal(getattr(taught, name), getattr(base, name))


def test_shapes_that_differ_by_direction_stay_apart(tmp_path):
    ways = ("up", "down", "left", "right")
    model = livedet.train(write_folders(tmp_path / "ways", ways), base="hands", progress=False)
    assert learns(model, ways)
    mirrored = {"up": "up", "down": "down", "left": "right", "right": "left"}
    detector = livedet.Detector(model)
    for way, expected in mirrored.items():  # the other hand, which points the other way
        assert detector(photo(way, 100)[:, ::-1]).label.tolist() == [expected]


def test_tracked_labels_follow_a_change_within_two_frames(game):
    tracker = livedet.Tracker(livedet.Detector(game))
    frames = [compose(room(SIZE), rendering(label, 100)) for label in GAME for _ in range(6)]
    labels = np.reshape([tracker(frame).label[0] for frame in frames], (3, 6))
    assert (labels[:, 1:] == np.array(GAME)[:, None]).all()


def test_a_hand_at_rest_in_every_picture_is_not_the_one_that_is_learnt(tmp_path):
    for label in GAME:
        (tmp_path / label).mkdir()
        for seed in range(6):
            resting = rendering("open", seed, True, (240, 120), 100)
            both = compose(room(SIZE, seed), rendering(label, seed, False, (80, 120), 100), resting)
            cv2.imwrite(str(tmp_path / label / f"{seed}.png"), both)
    assert learns(livedet.train(tmp_path, base="hands", progress=False), GAME)


def test_the_command_takes_clips_and_pictures_and_reports(cli, tmp_path):
    write_folders(tmp_path / "game", GAME[:2])
    write_folders(tmp_path / "game/test", ["ok"], 1)
    (tmp_path / "game" / GAME[2]).mkdir()
    write_video(tmp_path / "game" / GAME[2] / "a.MP4", [photo(GAME[2], n // 3) for n in range(18)])
    cv2.imwrite("game/rock/empty.png", room(SIZE))
    (tmp_path / "game/paper/broken.jpg").write_bytes(b"no picture")
    result = cli("train", "game", "--base", "hands", "-o", "game.npz")
    assert result.status == 0
    for said in ("learnt 3 labels", "held-out accuracy", "empty.png", "broken.jpg"):
        assert said in result.err
    assert learns(tmp_path / "game.npz", GAME)
    write_folders(tmp_path / "more", GAME, 2)
    assert re.search(r"label.accuracy\s+1\.0", cli("evaluate", "game.npz", "more").out)
    write_video("rock.mp4", [photo("rock", 100)] * 6)
    assert cli("run", "rock.mp4", "-m", "game.npz", "--export", "out.jsonl").status == 0
    assert read_lines("out.jsonl")[-1]["detections"][0]["label"] == "rock"


def test_a_folder_of_clips_is_a_split_only_where_the_layout_says_so(tmp_path):
    names = ("rapid test", "train", "wave")
    for name, shape in zip(names, GAME, strict=True):
        (tmp_path / name).mkdir()
        write_video(tmp_path / name / "a.mp4", [photo(shape, n // 3) for n in range(18)])
    assert set(livedet.train(tmp_path, base="hands", progress=False).labels) >= set(names)


def test_confused_pairs_are_named(tmp_path, caplog):
    write_folders(tmp_path, GAME[:2])
    (tmp_path / "stone").mkdir()
    for seed in range(6):
        cv2.imwrite(str(tmp_path / f"stone/{seed}.jpg"), photo("rock", seed + 20))
    livedet.train(tmp_path, base="hands", progress=False)
    assert "confused rock with stone" in caplog.text or "confused stone with rock" in caplog.text
    assert "confused paper" not in caplog.text


def test_a_data_set_with_boxes_gives_each_hand_its_own_label(tmp_path):
    coco = {
        "images": [],
        "annotations": [],
        "categories": [{"id": n, "name": one} for n, one in enumerate(GAME)],
    }
    for seed in range(9):
        hands = [
            rendering(GAME[(seed + n) % 3], seed, False, (80 + 160 * n, 120), 100) for n in (0, 1)
        ]
        cv2.imwrite(str(tmp_path / f"{seed}.png"), compose(room(SIZE, seed), *hands))
        coco["images"].append({"id": seed, "file_name": f"{seed}.png"})
        for n, one in enumerate(hands):
            box = [*one.box[:2].tolist(), *(one.box[2:] - one.box[:2]).tolist()]
            coco["annotations"].append(
                {"image_id": seed, "category_id": (seed + n) % 3, "bbox": box}
            )
    (tmp_path / "annotations.json").write_text(json.dumps(coco))
    assert learns(livedet.train(tmp_path, base="hands", progress=False), GAME)


def test_hands_in_a_background_folder_get_no_label(tmp_path):
    write_folders(tmp_path, ["paper", "open"])
    (tmp_path / "open").rename(tmp_path / "background")
    model = livedet.train(tmp_path, base="hands", progress=False)
    assert learns(model, ["paper"])
    assert given(model, "open").count("") >= 9


def test_what_cannot_be_learnt_is_refused(tmp_path, game, sign_model):
    folder = game.parent / "game"
    with pytest.raises(livedet.LivedetError, match="needs keypoints"):
        livedet.train(folder, base=sign_model)
    with pytest.raises(livedet.LivedetError, match="leave out modes"):
        livedet.train(folder, base="hands", modes=4)
    with pytest.raises(livedet.LivedetError, match="no label"):
        livedet.train(folder / "rock", base="hands")
    with pytest.raises(livedet.LivedetError, match="taught shapes"):
        livedet.Model.load(game).relabelled({0: "rock"})
    (tmp_path / "wall").mkdir()
    cv2.imwrite(str(tmp_path / "wall/1.png"), room(SIZE))
    with pytest.raises(livedet.LivedetError, match="nothing in any picture of wall"):
        livedet.train(tmp_path, base="hands")


def test_teaching_from_a_clip_gives_each_label_an_equal_part(cli, tmp_path):
    write_video("game.mp4", [photo(label, n // 4) for label in GAME for n in range(24)])
    labels = [f"--label={label}" for label in GAME]
    assert cli("teach", "game.mp4", "--base", "hands", *labels, "-o", "game.npz").status == 0
    assert learns(tmp_path / "game.npz", GAME)
    short = cli("teach", "game.mp4", "--base", "hands", *labels, "--seconds", "2", "-o", "b.npz")
    assert (short.status, (tmp_path / "b.npz").exists()) == (1, False)
    assert cli("teach", "game.mp4", *labels, "-o", "c.npz").status == 2


class Screen:
    """Stands for the window, and for a user who does as the last prompt says."""

    def __init__(self, key=""):
        self.key = key
        self.prompts = []
        self.shown = 0

    def show(self, picture):
        self.shown += 1
        return self.key

    def frames(self):
        for number in range(10_000):
            prompt = self.prompts[-1] if self.prompts else ""
            label = next((one for one in GAME if prompt.startswith(f"hold {one}")), "ok")
            yield photo(label, number // 6) if number % 3 == 0 else room(SIZE)


def record(screen):
    camera = Frames("camera", screen.frames(), 0)
    camera.live = True
    camera.rate = 10
    describer = Describer(livedet.Model.load("hands"))
    recorder = Recorder(camera, describer, screen, screen.prompts.append)
    return teach_shapes(describer, recorder.record(GAME, 0.6)).model


def test_a_camera_is_prompted_for_each_label_and_waits_for_the_hand():
    screen = Screen()
    assert learns(record(screen), GAME)
    assert screen.prompts[::2] == [f"get ready to show {label}" for label in GAME]
    assert screen.shown > 100
    with pytest.raises(livedet.LivedetError, match="stopped"):
        record(Screen("q"))
