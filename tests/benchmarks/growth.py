"""Each other feature at a usual size and at ten times that. Time should grow no faster."""

import itertools
import shutil
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from hand_sets import labelled_clips
from samples import DATA, run, write_signs

import livedet
from benchmarks.common import choose, heading, row, seconds
from benchmarks.kernel_boost import split
from livedet.categories.learning import fit_pictures
from livedet.io.video.source import Frames, Shot
from livedet.pipeline.drafts import Drafts
from livedet.pipeline.outputs import OpenOutputs, Outputs

WORK = tempfile.TemporaryDirectory()
MODEL = Path(WORK.name, "model.npz")
FORMATS = ("jsonl", "csv", "json", "txt", "eaf", "tracks.csv", "pose", "crops.zip")


def compare(name, prepare):
    """`prepare(times)` gives the work at so many times the usual size."""
    usual, large = (seconds(prepare(times), 1) for times in (1, 10))
    row(name, usual, large, large / usual)


def copied(name, paths, copies):
    """A folder of copies, which keep their parents' names."""
    folder = Path(WORK.name, f"{name}{copies}")
    for copy, path in itertools.product(range(copies), paths):
        (folder / path.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, folder / path.parent.name / f"{copy}-{path.name}")
    return folder


def command(*arguments):
    return lambda: run(*arguments, timeout=3600)


def training():
    def signs(times):
        return write_signs(Path(WORK.name, f"signs{times}"), 100 * times)

    def shapes(times):
        return copied("shapes", sorted(DATA.glob("hands/dev-alphabet/train/*/*"))[::5], times)

    saved = "-o", MODEL, "--overwrite"
    compare("train, 100 pictures", lambda times: command("train", signs(times), *saved))
    compare("evaluate, 100 pictures", lambda times: command("evaluate", MODEL, signs(times)))
    compare(
        "train --base hands, 159 pictures",
        lambda times: command("train", shapes(times), "--base", "hands", *saved),
    )


def folders():
    def corpus(times):
        folder = copied("corpus", sorted(DATA.glob("clips/dev/*.mp4")), times)
        return command("run", folder, "-o", Path(WORK.name, f"results{times}"))

    compare("run, a folder of 8 clips", corpus)


def classifier():
    pairs, labels, tests = split("airplanes", "hog", 0)
    fitted = fit_pictures(pairs, labels, random_state=0)

    def classify(times):
        rows = np.tile(np.concatenate(tests)[:1000], (times, 1))
        return lambda: fitted.predict(rows)

    compare("the 32-bag classifier, 1,000 descriptors", classify)


def exporters():
    """A clip's detections are replayed, with new ids each time round."""
    clip = next(one for one in labelled_clips("dev") if "cold" in one.name)
    results = list(map(livedet.Tracker(), clip.frames))

    def export(path, count):
        outputs = Outputs(exports=[path])
        source = Frames("clip", [], count)
        with Drafts(outputs.files) as drafts, OpenOutputs(outputs, drafts, source) as opened:
            opened.open(Shot(0, 0, clip.frames[0]), results[0].pose_names, ())
            for number in range(count):
                lap, place = divmod(number, len(results))
                found = replace(results[place], track_id=results[place].track_id + 100 * lap)
                opened.export(Shot(number, number / 30, clip.frames[place]), found)

    def minutes(path, times):
        return partial(export, path, 1800 * times)

    for ending in FORMATS:
        path = Path(WORK.name, f"out.{ending}")
        export(path, 30)  # which imports its library
        compare(f".{ending}, a minute", partial(minutes, path))


if __name__ == "__main__":
    heading("feature", "seconds", "at ten times the size", "ratio")
    choose(training, folders, classifier, exporters)
