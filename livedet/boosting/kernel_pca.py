"""The kernel PCA subspace of one class (section 3.1)."""

import numpy as np
from sklearn.decomposition import KernelPCA
from sklearn.preprocessing import KernelCenterer

from livedet.arrays import Floats

# Relative to the largest kernel value. Smaller eigenvalues are rounding errors, or the negative
# ones that the sigmoid kernel can have.
LEAST_EIGENVALUE = 1e-5


def principal_directions(gram: Floats, count: int) -> Floats:
    """Equation 3's A, (examples, at most `count`), from the Gram matrix K of one class.

    Each column is divided by the root of its eigenvalue, as the text below equation 3 says. Unlike
    the paper's, K is centred. So is A, which lets equation 4 take plain kernel values.
    """
    gram = (gram + gram.T).astype(float) / 2
    eigenvalues = np.linalg.eigvalsh(KernelCenterer().fit_transform(gram))
    usable = eigenvalues > LEAST_EIGENVALUE * np.abs(gram).max()
    count = min(count, int(usable.sum()))
    if not count:  # the examples are all alike, so only the likeness to them can tell
        return np.ones((len(gram), 1))
    subspace = KernelPCA(count, kernel="precomputed", eigen_solver="dense").fit(gram)
    directions = subspace.eigenvectors_ / np.sqrt(subspace.eigenvalues_)
    return np.asarray(directions - directions.mean(0))
