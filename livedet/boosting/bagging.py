"""Training an ensemble: section 3.2's subspaces and section 4's boosting, over many splits.

The paper builds the subspaces and boosts on the same examples. But an example that built a subspace
projects unlike any new one, so here each bag splits the examples between the two jobs.
"""

from typing import NamedTuple

import numpy as np

from livedet.arrays import Flags, Floats, Indices
from livedet.boosting.adaboost import BINS, Boosting, boost
from livedet.boosting.ensemble import Ensemble, Kernel, bin_of
from livedet.boosting.kernel_pca import principal_directions

FOLDS = 8  # each bag leaves out one of these, on which the probabilities are calibrated
GRAM_ROWS = 4096  # examples that are centred at a time, which bounds the memory


class TrainingSet(NamedTuple):
    features: Floats  # (examples, features)
    classes: Indices  # numbered from 0
    groups: Indices  # numbered from 0; a group stays on one side of every split
    weights: Floats

    @property
    def class_count(self) -> int:
        return int(self.classes.max()) + 1

    def class_members(self) -> list[Flags]:
        return [self.classes == number for number in range(self.class_count)]

    def targets(self) -> Flags:
        """(examples, outputs): the second of two classes, or each of several against the rest."""
        targets = self.classes[:, None] == np.arange(self.class_count)
        return targets[:, 1:] if self.class_count == 2 else targets


class Bagging(NamedTuple):
    """The settings, which `KernelBoostClassifier` explains."""

    kernel: Kernel  # its gamma is relative to the spread of the data
    components: int
    bags: int
    subspace_share: float
    max_examples: int
    boosting: Boosting


class Bag(NamedTuple):
    """The components that boosting chose in one split, laid out as in `Ensemble`."""

    directions: Floats  # (pool, components)
    offsets: Floats  # (components,)
    votes: Floats  # (outputs, components, BINS)

    def log_odds(self, kernel_values: Floats) -> Floats:
        """(examples, outputs), from (examples, pool): equation 4, then section 4's votes."""
        bins = bin_of(kernel_values @ self.directions + self.offsets, BINS)
        components = np.arange(len(self.offsets))
        return self.votes[:, components, bins].sum(2).T


class EnsembleTrainer:
    """Computes the kernel values once, for all the bags to share.

    Only the examples of the pool may build a subspace, so `max_examples` bounds the ensemble.
    """

    def __init__(self, data: TrainingSet, settings: Bagging, rng: np.random.Generator) -> None:
        self._data = data
        self._settings = settings
        self._rng = rng
        self._mean = data.features.mean(0)
        self._pool = self._draw_pool()
        self._pool_features: Floats = data.features[self._pool] - self._mean
        self._kernel = _scaled_to(settings.kernel, self._pool_features)
        self._gram = self._kernel_values()

    def train(self) -> tuple[Ensemble, Floats]:
        """The bags' mean, and each example's mean vote from the bags that left it out, or NaN."""
        folds = FOLDS - 1 - (self._random_ranks() * FOLDS).astype(int)
        can_hold_out = self._can_hold_out()
        held_out_votes = np.zeros(self._data.targets().shape)
        times_held_out = np.zeros((len(folds), 1))
        bags = []
        for number in range(self._settings.bags):
            held_out = (folds == number % FOLDS) & can_hold_out
            bag = self._train_bag(usable=~held_out)
            bags.append(bag)
            held_out_votes[held_out] += bag.log_odds(self._gram[held_out])
            times_held_out[held_out] += 1
        times_held_out[times_held_out == 0] = np.nan
        return self._average(bags), held_out_votes / times_held_out

    def _random_ranks(self) -> Floats:
        """Each example's group's place in a random order of its class's groups, from 0 to 1.

        A range of ranks is thus a stratified sample of whole groups.
        """
        groups = self._data.groups
        draws = self._rng.random(groups.max() + 1)[groups]
        ranks = np.empty(len(groups))
        for members in self._data.class_members():
            distinct, places = np.unique(draws[members], return_inverse=True)
            ranks[members] = places / len(distinct)
        return ranks

    def _draw_pool(self) -> Indices:
        size = max(self._settings.max_examples, self._data.class_count)
        order = np.argsort(self._random_ranks(), kind="stable")
        return np.sort(order[:size])

    def _kernel_values(self) -> Floats:
        """(examples, pool): equation 4's B for each example. Every class's K is a block of it."""
        features = self._data.features
        blocks = []
        for first in range(0, len(features), GRAM_ROWS):
            centred = features[first : first + GRAM_ROWS] - self._mean
            blocks.append(self._kernel(centred, self._pool_features))
        return np.concatenate(blocks)

    def _can_hold_out(self) -> bool:
        """Whether there are several bags, and every class has a group for each fold."""
        groups = self._data.groups
        fewest_groups = min(len(set(groups[members])) for members in self._data.class_members())
        return self._settings.bags > 1 and fewest_groups >= FOLDS

    def _train_bag(self, usable: Flags) -> Bag:
        """Section 3.2: one subspace a class, and their components side by side as the features."""
        groups = self._data.groups
        ranks = self._random_ranks()
        subspaces = []
        boosted = usable.copy()
        for in_class in self._data.class_members():
            members = usable & in_class
            basis = self._choose_basis(members, ranks)
            if not len(basis):
                continue
            subspaces.append(self._subspace(basis))
            building = members & np.isin(groups, groups[self._pool[basis]])
            # A class with no example to spare is boosted on those that built its subspace.
            if self._settings.subspace_share < 1 and (members & ~building).any():
                boosted &= ~building
        directions = np.hstack(subspaces).astype(np.float32)
        return self._select_components(directions, boosted)

    def _choose_basis(self, members: Flags, ranks: Floats) -> Indices:
        """The places in the pool of the members that will build their class's subspace."""
        candidates = np.flatnonzero(members[self._pool])
        if not len(candidates):
            return candidates
        candidate_ranks = ranks[self._pool[candidates]]
        last_rank = np.quantile(candidate_ranks, self._settings.subspace_share, method="lower")
        return candidates[candidate_ranks <= last_rank]

    def _subspace(self, basis: Indices) -> Floats:
        """Equation 3's A as (pool, components), with zeros in the rows outside the basis."""
        gram = self._gram[np.ix_(self._pool[basis], basis)]
        own_rows = principal_directions(gram, self._settings.components)
        directions = np.zeros((len(self._pool), own_rows.shape[1]))
        directions[basis] = own_rows
        return directions

    def _select_components(self, directions: Floats, boosted: Flags) -> Bag:
        """Project the `boosted` examples by equation 4, and boost on them as in section 4."""
        projections = self._gram[boosted] @ directions
        # Each component's range is stretched over the bins, ending just inside the last.
        lowest = projections.min(0)
        scale = BINS * 0.999 / (np.ptp(projections, 0) + 1e-6)
        bins = bin_of((projections - lowest) * scale, BINS)

        weights = self._data.weights[boosted]
        targets = self._data.targets()[boosted]
        boosting = self._settings.boosting
        votes = np.array(
            [boost(bins, target, weights, boosting, self._rng) for target in targets.T]
        )

        chosen = np.asarray(votes.any((0, 2)))
        if not chosen.any():  # an ensemble needs a component, even one that casts no vote
            chosen[0] = True
        return Bag(
            directions=(directions * scale)[:, chosen],
            offsets=(-lowest * scale)[chosen],
            votes=votes[:, chosen],
        )

    def _average(self, bags: list[Bag]) -> Ensemble:
        """Section 4 keeps the examples that built a subspace; here, only if a learner uses it."""
        directions = np.hstack([bag.directions for bag in bags])
        votes = np.concatenate([bag.votes for bag in bags], axis=1) / len(bags)
        needed = directions.any(1)
        return Ensemble(
            kernel=self._kernel,
            mean=self._mean,
            examples=self._pool_features[needed],
            directions=directions[needed],
            offsets=np.concatenate([bag.offsets for bag in bags]),
            votes=votes.astype(np.float32),
        )


def _scaled_to(kernel: Kernel, centred: Floats) -> Kernel:
    """Take Table 1's c from the data: the mean squared distance, or for a product the length."""
    squared_length = float(np.square(centred).sum(1).mean()) or 1.0
    spread = 2 * squared_length if kernel.name == "gaussian" else squared_length
    return kernel._replace(gamma=float(kernel.gamma / spread))
