import csv
import itertools
import shutil
import unicodedata
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np
import pympi
import pytest
from samples import compose, hand, room, shifted, write_video

import livedet
from livedet.pipeline.process import Outputs, process

SIZE = (480, 300)
ORDER = [
    "LICENSE",
    "HEADER",
    "TIME_ORDER",
    "TIER",
    "LINGUISTIC_TYPE",
    "LOCALE",
    "LANGUAGE",
    "CONSTRAINT",
    "CONTROLLED_VOCABULARY",
]


def signing():
    """The right hand holds open, then rises as a fist. The left shows `victory` later on."""
    holding = [hand("open", (130, 190), 110, SIZE)] * 20
    rising = [shifted(hand("fist", (130, 190), 110, SIZE), 0, -6 * n) for n in range(20)]
    left = hand("victory", (350, 170), 110, SIZE, left=True)
    frames = []
    for number, right in enumerate(holding + rising):
        hands = [right, left] if number >= 21 else [right]
        frames.append(compose(room(SIZE), *hands))
    return frames


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("signing") / "a & b.mp4", signing())


def export(video, detector, path, mirrored=False, **options):
    outputs = Outputs(exports=[path], options=options, mirrored=mirrored)
    process(livedet.open_source(video), detector, outputs)
    return path


def check_schema_rules(path):
    root = ElementTree.parse(path).getroot()
    places = [ORDER.index(child.tag) for child in root]
    assert places == sorted(places)
    assert {"AUTHOR", "DATE", "VERSION"} <= root.attrib.keys()
    for key in ("TIME_SLOT_ID", "ANNOTATION_ID", "TIER_ID", "LINGUISTIC_TYPE_ID"):
        names = [element.get(key) for element in root.iter() if key in element.attrib]
        assert len(names) == len(set(names))
    slots = {
        slot.get("TIME_SLOT_ID"): int(slot.get("TIME_VALUE")) for slot in root.iter("TIME_SLOT")
    }
    assert min(slots.values()) >= 0
    assert list(slots.values()) == sorted(slots.values())
    for tier in root.iter("TIER"):
        kind = tier.get("LINGUISTIC_TYPE_REF")
        assert root.find(f"LINGUISTIC_TYPE[@LINGUISTIC_TYPE_ID='{kind}']") is not None
        spans = sorted(
            [slots[note.get(f"TIME_SLOT_REF{i}")] for i in (1, 2)]
            for note in tier.iter("ALIGNABLE_ANNOTATION")
        )
        assert all(start < end for start, end in spans)
        assert all(first[1] <= second[0] for first, second in itertools.pairwise(spans))


def value_at(eaf, tier, time):
    return "".join(
        value for start, end, value in eaf.get_annotation_data_for_tier(tier) if start <= time < end
    )


@pytest.mark.parametrize("mirrored", [False, True])
def test_the_tiers_tell_what_each_hand_does(tmp_path, video, detector, mirrored):
    if mirrored:
        video = write_video(tmp_path / "selfie.mp4", [frame[:, ::-1] for frame in signing()])
    path = export(video, detector, tmp_path / "out.eaf", mirrored)
    check_schema_rules(path)
    eaf = pympi.Eaf(str(path))
    tiers = [
        f"{side} hand{kind}" for side in ("Right", "Left") for kind in ("", " shape", " movement")
    ]
    assert list(eaf.get_tier_names()) == tiers
    assert [value_at(eaf, tier, 400) for tier in tiers] == ["track 1", "open", "hold", "", "", ""]
    later = [value_at(eaf, tier, 1300) for tier in tiers]
    assert later == ["track 1", "fist", "movement", "track 2", "victory", "hold"]
    assert (tmp_path / eaf.media_descriptors[0]["RELATIVE_MEDIA_URL"]).samefile(video)
    assert [path.name for path in tmp_path.glob("out*")] == ["out.eaf"]


def test_more_hands_than_two_never_overlap_and_labels_stay_text(tmp_path):
    places = zip((60, 180, 300, 420), (False, True) * 2, strict=True)
    hands = [hand("open", (x, 170), 90, SIZE, left=left) for x, left in places]
    video = write_video(tmp_path / "four.mp4", [compose(room(SIZE), *hands)] * 6)
    model = livedet.Model.load("hands").relabelled(dict.fromkeys(range(8000), "<&\x01手"))
    detector = livedet.Detector(model)
    path = export(video, detector, tmp_path / "out.eaf", shape_tier="HS-{side}", sides="R,L,?")
    check_schema_rules(path)
    eaf = pympi.Eaf(str(path))
    assert [value_at(eaf, f"HS-{side}", 150) for side in ("R", "L", "?", "? 2")] == ["<& 手"] * 4


def annotated(path, video, origin):
    eaf = pympi.Eaf(author="a linguist")
    eaf.add_linked_file(video.as_uri(), None, "video/mp4", origin)
    eaf.add_linguistic_type("note", "Symbolic_Association", False)
    eaf.add_tier("gloss")
    eaf.add_tier("remark", "note", "gloss")
    eaf.add_annotation("gloss", 10, 500, "HELLO")
    eaf.add_ref_annotation("remark", "gloss", 20, "greeting")
    eaf.add_controlled_vocabulary("signs")
    eaf.to_file(str(path))
    return str(path)


def test_tiers_join_a_copy_of_an_existing_file_at_its_offset(tmp_path, video, detector):
    base = annotated(tmp_path / "mine.eaf", video, 500)
    before = Path(base).read_bytes()
    path = export(video, detector, tmp_path / "out.eaf", add_to=base)
    check_schema_rules(path)
    assert Path(base).read_bytes() == before

    def parts(file):
        return {
            (e.tag, *sorted(e.attrib.items()), (e.text or "").strip())
            for e in ElementTree.parse(file).iter()
            if e.tag != "PROPERTY"
        }

    assert parts(base) < parts(path)
    plain = pympi.Eaf(str(export(video, detector, tmp_path / "plain.eaf")))
    merged = pympi.Eaf(str(path))
    shifted_spans = [
        (max(start - 500, 0), end - 500, value)
        for start, end, value in plain.get_annotation_data_for_tier("Right hand shape")
    ]
    assert merged.get_annotation_data_for_tier("Right hand shape") == shifted_spans
    assert len(merged.media_descriptors) == 1
    for other, cause in (
        (path, "already has a tier"),
        (annotated(tmp_path / "else.eaf", tmp_path / "x.mp4", 9), "offsets"),
        (video, "not an ELAN"),
    ):
        with pytest.raises(livedet.LivedetError, match=cause):
            export(video, detector, tmp_path / "again.eaf", add_to=str(other))
    assert not list(tmp_path.glob("again*"))


def test_the_video_is_linked_as_elan_reads_links(tmp_path, video, detector):
    (tmp_path / "my clips").mkdir()
    linked = Path(shutil.copy(video, tmp_path / "my clips" / "Zoë 100%25.mp4"))
    (media,) = pympi.Eaf(str(export(linked, detector, tmp_path / "out.eaf"))).media_descriptors
    assert media["MEDIA_URL"] == f"file:///{linked.as_posix().lstrip('/')}"
    assert media["RELATIVE_MEDIA_URL"] == "./my clips/Zoë 100%25.mp4"


@pytest.mark.parametrize(("on_disk", "in_file"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_a_decomposed_name_is_the_same_video(tmp_path, video, detector, on_disk, in_file):
    own = tmp_path / unicodedata.normalize(on_disk, "Zoë.mp4")
    named = tmp_path / unicodedata.normalize(in_file, "Zoë.mp4")
    base = annotated(tmp_path / "mine.eaf", named, 500)
    path = export(Path(shutil.copy(video, own)), detector, tmp_path / "out.eaf", add_to=base)
    merged = pympi.Eaf(str(path))
    assert len(merged.media_descriptors) == 1
    assert merged.get_annotation_data_for_tier("Right hand")[0][:2] == (0, 1100)


def test_merging_leaves_a_slot_without_a_time_between_its_neighbours(tmp_path, video, detector):
    base = Path(annotated(tmp_path / "mine.eaf", video, 0))
    document = ElementTree.parse(base)
    slots = document.find("TIME_ORDER")
    slots.insert(1, ElementTree.Element("TIME_SLOT", TIME_SLOT_ID="ts9"))
    own = [slot.get("TIME_SLOT_ID") for slot in slots]
    document.write(base)
    merged = ElementTree.parse(export(video, detector, tmp_path / "out.eaf", add_to=str(base)))
    names = [slot.get("TIME_SLOT_ID") for slot in merged.iter("TIME_SLOT")]
    assert [name for name in names if name in own] == own


@pytest.mark.parametrize(
    ("saved", "span"),
    [
        ({"times": 1.5 + np.arange(20) / 25, "audio": "aac"}, (1500, 2300)),
        ({"options": {"bf": "0"}, "last": 3}, (0, 3760)),
    ],
    ids=["the picture starts late", "a long last frame"],
)
def test_tiers_are_on_the_players_clock(tmp_path, detector, saved, span):
    video = write_video(tmp_path / "in.mp4", signing()[:20], **saved)
    eaf = pympi.Eaf(str(export(video, detector, tmp_path / "out.eaf")))
    ((start, end, _),) = eaf.get_annotation_data_for_tier("Right hand")
    assert (start, end) == pytest.approx(span, abs=2)


def test_the_track_table_has_sides_and_speeds(tmp_path, video, detector):
    rows = list(csv.DictReader(export(video, detector, tmp_path / "out.tracks.csv").open()))
    assert {(row["track"], row["side"]) for row in rows} == {("1", "right"), ("2", "left")}
    speeds = [float(row["speed"]) for row in rows if row["track"] == "1"]
    assert (np.mean(speeds[2:15]), np.mean(speeds[27:37])) == pytest.approx((0, 6 * 25), abs=15)


@pytest.mark.parametrize("masked", ["no", "yes"])
def test_crops_are_steady_and_of_one_size(tmp_path, video, detector, masked):
    path = export(video, detector, tmp_path / "out.crops.zip", crop_size="64", crop_masked=masked)
    with zipfile.ZipFile(path) as packed:
        pngs = [packed.read(f"track-001/{n:06}.png") for n in range(40)]
    crops = np.array([cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_COLOR) for png in pngs])
    assert crops.shape == (40, 64, 64, 3)
    assert np.abs(np.diff(crops[:19].astype(int), axis=0)).mean() < 1
    assert crops[:, 32, 32].any(1).all()
    assert crops[:, :3].any() == (masked == "no")
