"""The second paper's Table 3 and Figure 6, and the time to classify."""

import functools

import numpy as np
from samples import DATA
from sklearn.decomposition import KernelPCA
from sklearn.ensemble import AdaBoostClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from benchmarks.common import choose, heading, row, seconds
from livedet.categories.choosing import choose_descriptor
from livedet.categories.learning import both_ways, fit_pictures
from livedet.io.pictures import read_picture

# Folder, its background, training pictures, and the paper's detection and false alarms.
SETS = {
    "UIUC cars": ("uiuc-cars/train/car", "uiuc-cars/train/background", 150, (99.5, 0.8)),
    "Caltech cars": ("caltech/cars-rear", "caltech/background", 170, (99.4, 0.5)),
    "airplanes": ("caltech/airplanes", "caltech/background", 200, (98.5, 0.1)),
    "motorbikes": ("caltech/motorbikes", "caltech/background", 200, (99.84, 0.1)),
    "faces": ("caltech/faces", "caltech/background", 100, (100, 0.2)),
}
LITERAL = {
    "n_components": 150,
    "n_bags": 1,
    "subspace_share": 1.0,
    "max_features": 1.0,
    "smoothing": 1.0,
    "algorithm": "discrete",
}


@functools.cache
def features(folder, name):
    descriptor, _ = choose_descriptor(name, None)
    return np.array(
        [
            both_ways(read_picture(path), descriptor)
            for path in sorted((DATA / "objects" / folder).iterdir())
        ]
    )


def split(name, descriptor, seed):
    """As many background pictures as objects are trained on, and all the rest are tested."""
    *folders, count, _ = SETS[name]
    parts = [
        np.random.default_rng(seed).permutation(features(folder, descriptor)) for folder in folders
    ]
    return (
        np.concatenate([part[:count] for part in parts]),
        np.repeat([1, 0], count),
        [part[count:, 0] for part in parts],
    )


def boosted(mirror=True, **settings):
    return lambda pairs, labels, seed: fit_pictures(
        pairs, labels, mirror, random_state=seed, **settings
    )


def svm(pairs, labels, seed):
    rows = pairs.reshape(-1, pairs.shape[2])
    return SVC(C=10, gamma=0.5 / float(rows.var(0).sum())).fit(rows, labels.repeat(2))


def rates(name, descriptor, fit):
    results = []
    for seed in range(5):
        pairs, labels, tests = split(name, descriptor, seed)
        classifier = fit(pairs, labels, seed)
        results.append([100 * classifier.predict(rows).mean() for rows in tests])
    return np.mean(results, 0)


def compare(methods, paper=False):
    heading("detection / false alarms, %", *["paper"] * paper, *methods)
    table = np.array(
        [
            [SETS[name][3]] * paper + [rates(name, *method) for method in methods.values()]
            for name in SETS
        ]
    )
    for name, cells in zip([*SETS, "mean"], [*table, table.mean(0)], strict=True):
        row(name, *(f"{found:.1f} / {false:.1f}" for found, false in cells))


def table_3():
    compare(
        {
            "literal": ("sobel", boosted(False, **LITERAL)),
            "Sobel": ("sobel", boosted()),
            "HOG": ("hog", boosted()),
            "RBF SVM, HOG": ("hog", svm),
        },
        paper=True,
    )


def pretrained():
    """Table 3 again, with the default features, which come from the model hub."""
    compare({"pretrained": ("pretrained", boosted()), "RBF SVM, pretrained": ("pretrained", svm)})


def kernels():
    choices = {
        "Gaussian": {},
        "degree 2": {"kernel": "polynomial"},
        "degree 3": {"kernel": "polynomial", "degree": 3},
        "sigmoid": {"kernel": "sigmoid", "coef0": 0.0},
    }
    compare({name: ("hog", boosted(**settings)) for name, settings in choices.items()})


def speed():
    """scikit-learn gets the same examples, and no more components or learners than ours has."""
    pairs, labels, tests = split("airplanes", "hog", 0)
    rows = pairs.reshape(-1, pairs.shape[2])
    batch = np.concatenate(tests)
    heading(
        "bags", "components", "learners", "pictures", "livedet, ms", "scikit-learn, ms", "ratio"
    )
    for bags in (1, 4):
        ours = fit_pictures(pairs, labels, n_bags=bags, random_state=0)
        count, components = ours.ensemble_.directions.shape
        learners = bags * ours.n_estimators
        some = np.random.default_rng(0).permutation(len(rows))[:count]
        subspace = KernelPCA(
            min(components, count), kernel="rbf", gamma=ours.ensemble_.kernel.gamma
        ).fit(rows[some])
        noisy = np.random.default_rng(0).permutation(labels.repeat(2))[
            some
        ]  # so that it uses every round
        stump = DecisionTreeClassifier(max_depth=1, max_features=1)  # quick to fit, as slow to use
        booster = AdaBoostClassifier(stump, n_estimators=learners, random_state=0).fit(
            subspace.transform(rows[some]), noisy
        )
        times = [
            1000 * seconds(work, 5)
            for work in (
                functools.partial(ours.predict, batch),
                lambda b=booster, s=subspace: b.predict(s.transform(batch)),
            )
        ]
        row(bags, components, len(booster.estimators_), len(batch), *times, times[1] / times[0])


if __name__ == "__main__":
    choose(table_3, pretrained, kernels, speed)
