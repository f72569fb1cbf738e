"""The few lines that tell a user what was read, so that a misread set shows before training."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from livedet.datasets.records import Record
from livedet.errors import printable

MOST_CLASSES = 12  # that are named
RAREST = 3  # of those are the rarest, since they are learnt worst
MOST_CAUSES = 6
LONGEST_LABEL = 40  # characters
SPLIT_NAMES = {"train": "train", "val": "val", "test": "test (never trained on)", "": "in no split"}


def summarise(records: Sequence[Record], problems: Iterable[str]) -> list[str]:
    labels = Counter(one.label for record in records for one in record.objects)
    lines = [_totals(records), _splits(records)]
    if labels:
        lines.append(_classes(labels))
    lines += _warnings(records, labels)
    lines += _skipped(problems)
    return [printable(line) for line in lines]


def _count(number: int, noun: str) -> str:
    ending = "" if number == 1 else "es" if noun.endswith("s") else "s"
    return f"{number:,} {noun}{ending}"


def _totals(records: Sequence[Record]) -> str:
    objects = sum(len(record.objects) for record in records)
    crops = sum(record.crop for record in records)
    background = sum(not record.instances for record in records)
    ignored = sum(len(record.instances) for record in records) - objects
    kinds = [_count(crops, "crop")] if crops else []
    if background:
        kinds.append(f"{background:,} of background")
    line = f"read {_count(len(records), 'picture')}"
    if kinds:
        line += f" ({', '.join(kinds)})"
    line += f" with {_count(objects, 'object')}"
    if ignored:
        line += f", and {_count(ignored, 'region')} to ignore"
    return line


def _splits(records: Sequence[Record]) -> str:
    counts = Counter(record.split for record in records)
    if not any(counts):
        return "splits: none named"
    named = [f"{counts[split]:,} {name}" for split, name in SPLIT_NAMES.items() if counts[split]]
    return f"splits: {', '.join(named)}"


def _classes(labels: Counter[str]) -> str:
    ranked = sorted(labels, key=lambda label: (-labels[label], label))
    named = [f"{label[:LONGEST_LABEL] or '(no label)'} ({labels[label]:,})" for label in ranked]
    if len(named) > MOST_CLASSES + 1:
        named[MOST_CLASSES - RAREST : -RAREST] = [f"... {len(named) - MOST_CLASSES:,} more ..."]
    return f"{_count(len(labels), 'class')}: {', '.join(named)}"


def _warnings(records: Sequence[Record], labels: Counter[str]) -> list[str]:
    lines = []
    spellings = defaultdict(list)
    for label in sorted(labels):
        plain = unicodedata.normalize("NFKC", label).casefold().rstrip(".")
        if len(plain) > 1:  # `a` and `A` are two letters
            spellings[plain].append(label)
    if twins := [group for group in spellings.values() if len(group) > 1]:
        first, second, *_ = twins[0]
        others = f", as are {len(twins) - 1:,} more such pairs" if len(twins) > 1 else ""
        lines.append(
            f"warning: {first!r} and {second!r} are spelt differently, "
            f"so they are two classes{others}"
        )

    lines += _unlearnt(records)

    if incomplete := sum(not record.complete for record in records):
        lines.append(
            f"warning: no background is taken from {_count(incomplete, 'picture')} "
            "with an object that could not be read"
        )
    return lines


def _unlearnt(records: Sequence[Record]) -> list[str]:
    """The validation split is learnt from only when it is all that there is."""
    labels: dict[str, set[str]] = defaultdict(set)
    for record in records:
        labels[record.split].update(one.label for one in record.objects)
    learnt = labels[""] | labels["train"] or labels["val"]
    lines = []
    for split, known in (("val", learnt), ("test", learnt | labels["val"])):
        if learnt and (unlearnt := sorted(labels[split] - known)):
            others = f" and {len(unlearnt) - 1:,} more" if len(unlearnt) > 1 else ""
            lines.append(
                f"warning: only the {split} split has the class {unlearnt[0]!r}{others}, "
                "which will not be learnt"
            )
    return lines


def _cause(problem: str) -> str:
    """The first words after `place: `, which are the same for all problems of one kind."""
    words = re.findall(r"[^\W\d]+", problem.partition(": ")[2])
    return " ".join(words[:4])


def _skipped(problems: Iterable[str]) -> list[str]:
    """One example of each cause, so that a common one does not hide the others."""
    by_cause = defaultdict(list)
    for problem in dict.fromkeys(problems):
        by_cause[_cause(problem)].append(problem)
    groups = list(by_cause.values())
    lines = []
    for first, *others in groups[:MOST_CAUSES]:
        lines.append(f"skipped {first}" + (f" (and {len(others):,} like it)" if others else ""))
    if rest := sum(map(len, groups[MOST_CAUSES:])):
        lines.append(f"skipped {rest:,} more, for other causes")
    return lines
