"""What a set of categories has learnt, as in Figures 2 to 4 of the paper on kernel PCA."""

import math
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from sklearn.decomposition import KernelPCA
from sklearn.linear_model import Ridge

from livedet.arrays import Bytes, Floats, Indices
from livedet.boosting.ensemble import bin_of
from livedet.categories.descriptors import POOLED, SIDE
from livedet.categories.learning import Learnt
from livedet.io.pictures import read_picture
from livedet.model.index import PRETRAINED
from livedet.reports.pages import embedded, embedded_figure, glyphs, new_figure, write_page

COMPONENTS = 150  # as in Figure 2
SHOWN = 3  # pictures and histograms of each category
MOST_FITTED = 400  # pictures of a category that its reconstructions use, which bounds the time
RIDGE = 1e-3  # light, for it need only keep the map back to descriptors well posed
GREY_PER_DEVIATION = 50  # Sobel magnitudes are drawn from one deviation below their mean
MEAN_REMOVED = 0.7  # the share of a HOG cell's mean that is not drawn, so that edges stand out


class Section(NamedTuple):
    """What the page shows of one category."""

    name: str
    histograms: str  # an embedded figure
    components: int  # from which the descriptors were rebuilt
    rebuilt: list[list[str]]  # embedded: a picture, its descriptor and the reconstruction


def write_report(path: Path, title: str, learnt: Learnt) -> None:
    projections = learnt.categories.ensemble.project(learnt.rows)
    sections = []
    for category, name in enumerate(learnt.categories.names):
        # The pictures that are shown take no part in the subspace that rebuilds them.
        members = np.flatnonzero(learnt.classes == category)
        shown = members[: min(SHOWN, len(members) // 2)]
        fitted = members[len(shown) : MOST_FITTED]
        components = min(COMPONENTS, len(fitted))
        section = Section(
            name=name,
            histograms=_histograms(learnt, projections, category),
            components=components,
            rebuilt=_reconstructions(learnt, shown, fitted, components),
        )
        sections.append(section)
    write_page(
        path,
        "categories.html",
        title=title,
        summary=learnt.summary()[0],
        pretrained=learnt.categories.descriptor == PRETRAINED,
        categories=sections,
    )


def _draw_sobel(descriptor: Floats) -> Bytes:
    grey = descriptor.reshape(SIDE, SIDE) * GREY_PER_DEVIATION + GREY_PER_DEVIATION
    return np.clip(grey, 0, 255).astype(np.uint8)


def _draw_hog(descriptor: Floats) -> Bytes:
    cells = descriptor.reshape(-1, POOLED, POOLED).transpose(1, 2, 0)
    orientations = cells[..., :-1]
    return glyphs(cells - MEAN_REMOVED * orientations.mean(2, keepdims=True))


def _draw_channels(descriptor: Floats) -> Bytes:
    """A network's channels have no place in the picture, so each is a square of a grid."""
    side = math.ceil(math.sqrt(len(descriptor)))
    grid = np.pad(descriptor, (0, side * side - len(descriptor))).reshape(side, side)
    strengths = np.maximum(grid, 0) / (grid.max() + 1e-6)
    grey = (255 * np.sqrt(strengths.clip(0, 1))).astype(np.uint8)  # most channels are faint
    return np.asarray(cv2.resize(grey, (SIDE, SIDE), interpolation=cv2.INTER_NEAREST))


DRAWINGS = {"hog": _draw_hog, "sobel": _draw_sobel, PRETRAINED: _draw_channels}


def _pre_images(rows: Floats, fitted: Floats, components: int) -> Floats:
    """`rows` projected on the subspace of `fitted`, and mapped back by ridge regression."""
    fitted = fitted.astype(float)
    mean = fitted.mean(0)
    centred = fitted - mean
    gamma = 0.5 / (fitted.var(0).sum() + 1e-9)  # one over the mean squared distance
    subspace = KernelPCA(components, kernel="rbf", gamma=gamma).fit(centred)
    inverse = Ridge(RIDGE).fit(subspace.transform(centred), centred)
    return mean + inverse.predict(subspace.transform(rows - mean))


def _reconstructions(
    learnt: Learnt, shown: Indices, fitted: Indices, components: int
) -> list[list[str]]:
    """Figure 2: each shown picture, its descriptor, and that rebuilt from the top components."""
    draw = DRAWINGS[learnt.categories.descriptor]
    pre_images = _pre_images(learnt.rows[shown], learnt.rows[fitted], components)
    triples = []
    for number, pre_image in zip(shown, pre_images, strict=True):
        picture = read_picture(learnt.paths[number], 2 * SIDE)
        views = (cv2.resize(picture, (SIDE, SIDE)), draw(learnt.rows[number]), draw(pre_image))
        triples.append([embedded(view) for view in views])
    return triples


def _most_telling(learnt: Learnt, projections: Floats, category: int) -> Indices:
    """The components whose votes differ most between this category and the rest."""
    all_votes = learnt.categories.ensemble.votes
    outputs, components, bins = all_votes.shape
    votes = all_votes[min(category, outputs - 1)]  # two categories share one output
    cast = votes[np.arange(components), bin_of(projections, bins)]  # (pictures, components)
    inside = learnt.classes == category
    differences = np.abs(cast[inside].mean(0) - cast[~inside].mean(0))
    return np.argsort(-differences)[:SHOWN]


def _histograms(learnt: Learnt, projections: Floats, category: int) -> str:
    """Figures 3 and 4: this category in blue and the rest in red, along single components."""
    bins = learnt.categories.ensemble.votes.shape[2]
    inside = learnt.classes == category
    style = {"bins": bins, "range": (0, bins), "density": True, "alpha": 0.55}
    figure = new_figure(10, 2.2)
    components = _most_telling(learnt, projections, category)
    for axes, component in zip(figure.subplots(1, SHOWN), components, strict=False):
        values = projections[:, component].clip(0, bins)
        axes.hist(values[inside], color="tab:blue", label="this category", **style)
        axes.hist(values[~inside], color="tab:red", label="the others", **style)
        axes.set(title=f"component {component}", xticks=[], yticks=[])
    figure.axes[0].legend()
    return embedded_figure(figure)
