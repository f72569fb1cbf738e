import json
from collections import Counter
from dataclasses import replace

import pytest
from samples import write_signs

from livedet.datasets.reading import read_dataset
from livedet.training.holdout import hold_out


@pytest.fixture(scope="module")
def named(signs):
    """Makes a record of one object for each name and label."""
    record = read_dataset([signs]).records[0]
    (instance,) = record.instances

    def records(names, labels=None):
        pairs = zip(names, labels or [""] * len(names), strict=True)
        return [
            replace(record, name=name, instances=(replace(instance, label=label),))
            for name, label in pairs
        ]

    return records


def test_sources_are_held_out_whole(tmp_path):
    file = write_signs(tmp_path / "set") / "annotations.json"
    document = json.loads(file.read_text())
    for image in document["images"]:
        image["source"] = f"camera {image['id'] % 5}"
    file.write_text(json.dumps(document))
    taught, held = (
        {record.source for record in part} for part in hold_out(read_dataset([file]).records)
    )
    assert (len(taught), len(held), taught & held) == (4, 1, set())


@pytest.mark.parametrize("count", [400, 20_000])
def test_few_held_frames_of_a_video_lie_beside_training_frames(named, count):
    taught, held = hold_out(named([f"{frame:06}.jpg" for frame in range(count)]))
    taught_frames = {int(record.name[:6]) for record in taught}
    frames = [int(record.name[:6]) for record in held]
    assert len(held) == count / 5
    assert sum(bool({frame - 1, frame + 1} & taught_frames) for frame in frames) <= 8


def test_augmented_copies_stay_with_their_original(named):
    names = [f"photo{photo}_jpg.rf.{copy}.jpg" for copy in range(3) for photo in range(50)]
    taught, held = (
        {record.name.split(".")[0] for record in part} for part in hold_out(named(names))
    )
    assert held
    assert not taught & held


def test_every_label_is_both_learnt_and_judged(named):
    labels = [str(number // 10) for number in range(500)]
    taught, held = (
        Counter(record.objects[0].label for record in part)
        for part in hold_out(named([f"{number}.jpg" for number in range(500)], labels))
    )
    assert set(taught.values()) == {8}
    assert set(held.values()) == {2}
    assert len(taught) == len(held) == 50


def test_a_label_with_one_picture_keeps_it(named):
    labels = ["common"] * 30 + ["rare"]
    taught, _ = hold_out(named([f"{number}.jpg" for number in range(31)], labels))
    assert "rare" in {record.objects[0].label for record in taught}
