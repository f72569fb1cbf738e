"""The first paper's experiments, which classify crops. The trainer's own stages do the work."""

import csv
import shutil
import tempfile
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from samples import DATA
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize
from sklearn.svm import SVC, LinearSVC
from sklearn.utils.extmath import randomized_svd

import livedet
from benchmarks.common import choose, heading, row
from livedet.boxes import centred
from livedet.datasets.reading import read_dataset
from livedet.datasets.scenes import Instance, Scene, cut_mask
from livedet.detection.label_vote import LabelVote
from livedet.features.colour import opponent_palette
from livedet.io.pictures import read_picture
from livedet.model.bank import Window
from livedet.synthetic.clip import compose
from livedet.synthetic.hand import Look, render_hand
from livedet.synthetic.skeleton import SHAPES, Pose
from livedet.training.svm import kernels
from livedet.training.svm.bootstrap import bootstrap, start_svm
from livedet.training.svm.examples import Examples, cut_examples
from livedet.training.svm.modes import ModeTree
from livedet.training.svm.pretrained_kernel import pretrained_distance

PALETTE = opponent_palette()


def flat(cells):
    return cells.reshape(len(cells), -1).astype(np.float32)


def scores(svm, modes, cells):
    filters, bias = svm.detectors(modes)
    return np.concatenate(
        [
            flat(part) @ flat(filters).T + bias
            for part in np.array_split(cells, len(cells) // 4000 + 1)
        ]
    )


def train(examples, background, distance, eta, rank, cost, rng, ranked=False):
    """Figure 2, on a fixed set of background windows."""
    svm = start_svm(examples, kernels.embed(examples, distance, eta, rank, rng), background, rng)

    def false_positives():
        modes = rng.permutation(len(examples))[:1500]
        margins = scores(svm, modes, background)
        chosen = rng.permutation(np.flatnonzero(margins.max(1) > -0.9))[:4000]
        return background[chosen], modes[margins[chosen].argmax(1)]

    bootstrap(svm, false_positives, cost, 5, rng, ranked=ranked)
    return svm


def detection_rate(objects, background, false_rate):
    return float(np.mean(objects > np.quantile(background, 1 - false_rate, method="higher")))


def cut(scenes, window, rng, jitter=0, context=3):
    parts = (
        cut_examples(s, window, PALETTE, rng, context=context, jitter=jitter)
        for s in scenes
        if s.objects
    )
    return Examples.joined(list(parts))


def patches(pictures, count, aspect, rng):
    """Scenes whose objects are random parts of these pictures."""
    for picture in pictures:
        each = -(-count // len(pictures))
        size = np.array(picture.shape[1::-1])
        extent = np.outer(rng.uniform(0.2, 0.8, each), (aspect, 1)) * min(size[0] / aspect, size[1])
        boxes = centred(extent / 2 + rng.random((each, 2)) * (size - extent), extent)
        yield Scene(picture, [Instance(box) for box in boxes])


def places(rng):
    """Rooms and things, as two halves that share no picture."""
    paths = sorted(
        path for name in ("rooms", "things") for path in (DATA / "hands/no-hands" / name).iterdir()
    )
    pictures = [read_picture(paths[i]) for i in rng.permutation(len(paths))]
    return pictures[::2], pictures[1::2]


def two_angles():
    """5.1: side on, the index finger bends and the thumb lifts, each by 0 to 90 degrees."""
    rng = np.random.default_rng(0)
    window = Window(18, 18, 1)
    box = np.array([14, 14, 114, 114])

    def rendered(count, backgrounds, wanted):
        for _ in range(count):
            angles = rng.uniform(0, 90, 2)
            view = tuple(rng.normal((0, 80, 0), 3))
            pose = replace(SHAPES["point"], index=(0, angles[0], 3, 2), thumb=(25, angles[1], 0, 0))
            if not wanted:
                pose = [
                    shape for name, shape in SHAPES.items() if name not in ("point", "thumb-up")
                ][rng.integers(6)]
                view = tuple(rng.normal((0, 40, 0), (10, 50, 10)))
            light = (rng.normal(0, 0.5), rng.normal(0.4, 0.3), 0.8)
            look = Look(
                tone=rng.random(),
                build=rng.uniform(0.95, 1.1),
                light=light,
                seed=int(rng.integers(999)),
            )
            hand = render_hand(
                Pose(**vars(pose) | {"view": view}),
                look,
                (128, 128),
                tuple(rng.normal((50, 68), 1)),
                90,
            )
            place = backgrounds[rng.integers(len(backgrounds))]
            y, x = rng.integers(0, np.subtract(place.shape[:2], 128))
            yield Scene(
                compose(place[y : y + 128, x : x + 128], hand),
                [Instance(box, cut_mask(hand.mask, box), pose=tuple(angles))],
            )

    def split(backgrounds, hands, others, clutter):
        negatives = [
            cut(scenes, window, rng).cells
            for scenes in (
                rendered(others, backgrounds, False),
                patches(backgrounds, clutter, 1, rng),
            )
        ]
        return cut(rendered(hands, backgrounds, True), window, rng, context=1), np.concatenate(
            negatives
        )

    known, unknown = places(rng)
    examples, background = split(known, 1696, 1000, 4500)
    tests, negatives = split(unknown, 1018, 5000, 45000)
    heading("training", "detection at 2e-4", "index error", "thumb error")
    for name, eta, ranked in (("with ranked poses", 6, True), ("as in the paper", 12, False)):
        drawing = deepcopy(rng)
        distance = kernels.pose_distance([False, False])
        svm = train(examples, background, distance, eta, 64, 3, drawing, ranked)
        modes = drawing.permutation(len(examples))[:200]
        found, false = (scores(svm, modes, cells) for cells in (tests.cells, negatives))
        errors = np.abs(examples.pose[modes[found.argmax(1)]] - tests.pose).mean(0)
        row(name, detection_rate(found.max(1), false.max(1), 2e-4), *errors.tolist())


def hand_crops():
    """5.2: trained on the photos, tested on the signers of `dev-signing`."""
    rng = np.random.default_rng(0)
    window = Window(10, 10, 1)
    records = read_dataset([DATA / "hands/train", DATA / "hands/train-people"]).records
    scenes = [
        record.load()
        for record in records
        if record.source != "ardamavi-digits" or rng.random() < 0.1
    ]

    def mirrored(scene):
        width = scene.picture.shape[1]
        objects = [
            replace(
                one,
                box=(width, 0, width, 0) + one.box[[2, 1, 0, 3]] * (-1, 1, -1, 1),
                mask=one.mask[:, ::-1].copy(),
            )
            for one in scene.objects
        ]
        return Scene(scene.picture[:, ::-1], objects)

    examples = cut([*scenes, *map(mirrored, scenes)], window, rng, jitter=1)
    tests = cut(
        (record.load() for record in read_dataset([DATA / "hands/dev-signing"]).records),
        window,
        rng,
    ).cells
    background, negatives = (
        cut(patches(half, 5000, 1, rng), window, rng).cells for half in places(rng)
    )
    svm = train(examples, background, kernels.chamfer_distance, 4, 48, 3, rng)
    modes = ModeTree(svm, rng.permutation(len(examples))).medoids(1242)

    def linear(cells):
        return line.decision_function(flat(cells) / 1000)

    def partitioned(cells):
        return np.max([svm.decision_function(flat(cells * mask)) for svm, mask in parts], 0)

    def fitted(svm, front, back):
        return svm.fit(np.vstack([front, back]), np.repeat([1, 0], [len(front), len(back)]))

    line = fitted(LinearSVC(C=1), flat(examples.cells) / 1000, flat(background) / 1000)
    parts = []
    clusters = KMeans(50, n_init=1, random_state=0).fit_predict(flat(examples.cells))
    for members in (examples[clusters == cluster] for cluster in range(50)):
        mask = members.cell_masks.any(0)[..., None]
        parts.append((fitted(SVC(C=10), flat(members.cells * mask), flat(background * mask)), mask))
    heading("method", "detection at 5%", "at 1%")
    for name, score in (
        ("multiplicative", lambda cells: scores(svm, modes, cells).max(1)),
        ("one linear SVM", linear),
        ("50 partitions", partitioned),
    ):
        both = score(tests), score(negatives)
        row(name, detection_rate(*both, 0.05), detection_rate(*both, 0.01))


def whitened_distance(examples):
    """On HOG whose strongest principal components are damped, so that fine detail counts."""
    mean = flat(examples.cells[..., :12]).mean(0)
    _, strengths, axes = randomized_svd(flat(examples.cells[..., :12]) - mean, 300, random_state=0)

    def whitened(some):
        return normalize((flat(some.cells[..., :12]) - mean) @ axes.T / strengths**0.5)

    return lambda first, second: kernels.squared_distances(whitened(first), whitened(second))


def car_views():
    """5.3: only the medoids' views are used. Cars and background are grey, and resampled alike."""
    rng = np.random.default_rng(0)
    window = Window(12, 20, 0)

    def alike(picture):
        grey = cv2.resize(
            cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), (80, 48), interpolation=cv2.INTER_AREA
        )
        return Scene(grey[..., None], [Instance(np.array([0, 0, 80, 48]))])

    def cars(split):
        folder = DATA / "objects/car-views" / split
        rows = list(csv.DictReader((folder / "labels.csv").open()))
        scenes = (alike(read_picture(folder / one["file"])) for one in rows)
        return cut(scenes, window, rng), np.array([one["view"] for one in rows])

    def backgrounds(paths):
        scenes = patches([read_picture(path) for path in paths], 5000, 80 / 48, rng)
        parts = (
            scene.picture[y0:y1, x0:x1]
            for scene in scenes
            for x0, y0, x1, y1 in scene.boxes().astype(int)
        )
        return cut(map(alike, parts), window, rng).cells

    paths = sorted((DATA / "objects/caltech/background").iterdir())
    examples, views = cars("train")
    tests, truth = cars("test")
    background = backgrounds(paths[: len(paths) // 2])
    negatives = backgrounds(paths[len(paths) // 2 :])
    heading("kernel", "modes", "view by the best mode", "by the labels' vote", "detection at 1%")
    for name, distance, eta, rank, ranked in (
        ("pretrained, ranked", pretrained_distance(), 3, 48, True),
        ("HOG", whitened_distance(examples), 8, 400, False),
    ):
        svm = train(examples, background, distance, eta, rank, 1, deepcopy(rng), ranked)
        tree = ModeTree(svm, np.arange(len(examples)))
        for count in (400, 600, 800):
            modes = tree.medoids(count)
            found, false = (scores(svm, modes, cells) for cells in (tests.cells, negatives))
            ways = found, LabelVote(views[modes])(found)
            accuracies = (float(np.mean(views[modes[way.argmax(1)]] == truth)) for way in ways)
            row(name, count, *accuracies, detection_rate(found.max(1), false.max(1), 0.01))


def car_views_detected():
    """5.3 as a user would do it: `train` on unlabelled crops, label the modes, and detect."""
    folder = DATA / "objects/car-views/train"
    views = {one["file"]: one["view"] for one in csv.DictReader((folder / "labels.csv").open())}
    held = list(views)[::4]
    parts = {
        "car": [folder / name for name in views if name not in held],
        "background": sorted((DATA / "objects/caltech/background").iterdir())[:200],
    }
    settings = {"modes": 400, "mirror": False, "colour": False, "verifier": "none"}
    heading("kernel", "found", "found with the right view")
    with tempfile.TemporaryDirectory() as crops:
        for name, paths in parts.items():
            Path(crops, name).mkdir()
            for path in paths:
                shutil.copy(path, Path(crops, name))
        for kernel in ("pretrained", "hog"):
            model = livedet.train(crops, kernel=kernel, progress=False, **settings)
            labels = [views[Path(origin).name] for origin in model.modes.origin]
            detector = livedet.Detector(model.relabelled(dict(enumerate(labels))))
            found = [
                detector(np.pad(read_picture(folder / name), ((16, 16), (16, 16), (0, 0)), "edge"))
                for name in held
            ]
            named = [one.label[0] if len(one) else "" for one in found]
            right = np.equal(named, [views[name] for name in held])
            row(kernel, float(np.mean([len(one) > 0 for one in found])), float(right.mean()))


if __name__ == "__main__":
    choose(two_angles, hand_crops, car_views, car_views_detected)
