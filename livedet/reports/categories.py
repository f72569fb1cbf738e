"""What a set of categories has learnt, as in the paper's Figures 2 to 4."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
from sklearn.decomposition import KernelPCA
from sklearn.linear_model import Ridge

from livedet.boosting.ensemble import bin_of
from livedet.categories.descriptors import POOLED, SIDE
from livedet.categories.learning import Learnt
from livedet.io.pictures import read_picture
from livedet.reports.pages import embedded, embedded_figure, glyphs, new_figure, write_page

COMPONENTS = 150
SHOWN = 3
MOST_FITTED = 400


def _picture_of(row: Any, descriptor: str) -> str:
    if descriptor == "sobel":
        return embedded(np.clip(row.reshape(SIDE, SIDE) * 50 + 50, 0, 255).astype(np.uint8))
    cells = row.reshape(-1, POOLED, POOLED).transpose(1, 2, 0)
    return embedded(glyphs(cells - 0.7 * cells[..., :-1].mean(2, keepdims=True)))


def _reconstructions(learnt: Learnt, category: int) -> dict[str, Any]:
    """Pre-images of pictures that the subspace was not built from."""
    members = np.flatnonzero(learnt.classes == category)
    descriptor = learnt.categories.descriptor
    count = min(SHOWN, len(members) // 2)
    shown = members[:count]
    rows = learnt.rows[members[count:MOST_FITTED]].astype(float)
    mean = rows.mean(0)
    components = min(COMPONENTS, len(rows))
    subspace = KernelPCA(components, kernel="rbf", gamma=0.5 / (rows.var(0).sum() + 1e-9)).fit(
        rows - mean
    )
    places = [subspace.transform(some - mean) for some in (rows, learnt.rows[shown])]
    rebuilt = mean + Ridge(1e-3).fit(places[0], rows - mean).predict(places[1])
    pictures = [
        [
            embedded(cv2.resize(read_picture(learnt.paths[i], 2 * SIDE), (SIDE, SIDE))),
            _picture_of(learnt.rows[i], descriptor),
            _picture_of(row, descriptor),
        ]
        for i, row in zip(shown, rebuilt, strict=True)
    ]
    return {"components": components, "rebuilt": pictures}


def _histograms(learnt: Learnt, projections: Any, category: int) -> str:
    """The components whose votes differ most between this category and the rest."""
    votes = learnt.categories.ensemble.votes
    inside = learnt.classes == category
    own = votes[min(category, len(votes) - 1)]
    bins = votes.shape[2]
    cast = own[np.arange(len(own)), bin_of(projections, bins)]
    figure = new_figure(10, 2.2)
    best = np.argsort(-np.abs(cast[inside].mean(0) - cast[~inside].mean(0)))
    for axes, component in zip(figure.subplots(1, SHOWN), best, strict=False):
        for members, colour, name in (
            (inside, "tab:blue", "this category"),
            (~inside, "tab:red", "the others"),
        ):
            axes.hist(
                projections[members, component].clip(0, bins),
                bins,
                range=(0, bins),
                density=True,
                alpha=0.55,
                color=colour,
                label=name,
            )
        axes.set(title=f"component {component}", xticks=[], yticks=[])
    figure.axes[0].legend()
    return embedded_figure(figure)


def write_report(path: Path, title: str, learnt: Learnt) -> None:
    projections = learnt.categories.ensemble.project(learnt.rows)
    categories = [
        {
            "name": name,
            "histograms": _histograms(learnt, projections, c),
            **_reconstructions(learnt, c),
        }
        for c, name in enumerate(learnt.categories.names)
    ]
    write_page(
        path, "categories.html", title=title, summary=learnt.summary()[0], categories=categories
    )
