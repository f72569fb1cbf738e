"""Bringing an older file's arrays up to the current format, one version at a time.

A step knows only the two formats that it joins, and none of the classes, so it never changes.
"""

from collections.abc import Callable

import numpy as np

from livedet.errors import require
from livedet.model.codec import TEXT, Array, Arrays


def _put(arrays: Arrays, name: str, **values: float | str | list[int]) -> None:
    for key, value in values.items():
        arrays[f"{name}.{key}"] = np.array(value)


def _rename(arrays: Arrays, old: str, new: str) -> None:
    """An array, or all that lie under a name."""
    for key in list(arrays):
        if key == old or key.startswith(f"{old}."):
            arrays[new + key.removeprefix(old)] = arrays.pop(key)


def _type_layers(arrays: Arrays, network: str) -> dict[int, int]:
    """Format 1's layers were all convolutions, padded if 3 x 3.

    Returns the number of filters of each layer that feeds no other.
    """
    sources = Array(np.int64, 1).read(arrays, f"{network}.sources").tolist()
    strides = Array(np.int64, 1).read(arrays, f"{network}.strides").tolist()
    require(0 < len(sources) == len(strides), "a network is miswired")
    del arrays[f"{network}.sources"], arrays[f"{network}.strides"]
    arrays[f"{network}.signed"] = np.zeros(0, np.int64)
    outputs = {}
    for number, (source, stride) in enumerate(zip(sources, strides, strict=True)):
        layer = f"{network}.layers.{number}"
        filters, size = Array(np.int8, 4).read(arrays, f"{layer}.weights").shape[:2]
        _rename(arrays, layer, f"{layer}.filters")
        padding = 1 if size == 3 else 0
        _put(arrays, layer, kind="convolution", sources=[source])
        _put(arrays, f"{layer}.stepping", stride=stride, pad_before=padding, pad_after=padding)
        if number not in sources:
            outputs[number] = filters
    require(outputs, "a network is miswired")
    return outputs


def _name_heads(arrays: Arrays, network: str, outputs: dict[int, int]) -> None:
    """Format 1's first output was a score, a box and an embedding. Any others drew the mask."""
    first, *masks = outputs
    heads = [("score", first, 0, 1), ("box", first, 1, 4)]
    heads.append(("embedding", first, 5, outputs[first] - 5))
    heads += [(f"mask_{number}", layer, 0, outputs[layer]) for number, layer in enumerate(masks)]
    for number, (head, layer, start, channels) in enumerate(heads):
        _put(arrays, f"{network}.heads.{number}", layer=layer, first=start, channels=channels)
        arrays[f"{network}.heads.{number}.name"] = np.array(head)


def _from_1_to_2(arrays: Arrays, document: str) -> None:
    """Format 2 states its features, gives layers a kind, and names heads and verifiers."""
    features = "model.bank.features" if document == "model" else "index.features"
    _put(arrays, features, cell=4, orientations=12, channels=16, levels_per_octave=3)
    if document != "model":
        return
    _put(arrays, "model", white_balance=False)
    _put(arrays, "model.bank", vote_overlap=0.3)
    arrays.pop("model.bank.refit.kind", None)
    _rename(arrays, "model.bank.gate_components", "model.bank.gate.layers.0")
    _rename(arrays, "model.bank.gate_mixing", "model.bank.gate.layers.1")
    _put(arrays, "model.bank.gate", weight=0.0, floor=-64.0)
    if "model.verifier.kind" not in arrays:
        return
    kind = TEXT.read(arrays, "model.verifier.kind")
    if kind == "Boosted":
        _put(arrays, "model.verifier", kind="kernel-boost")
    elif kind == "Networks":
        _put(arrays, "model.verifier", kind="network", mirrors=True)
        _rename(arrays, "model.verifier.signatures", "model.verifier.mode_weights")
        for old, new in (("sifter", "first_stage"), ("judge", "second_stage")):
            outputs = _type_layers(arrays, f"model.verifier.{old}")
            _name_heads(arrays, f"model.verifier.{old}", outputs)
            _rename(arrays, f"model.verifier.{old}", f"model.verifier.{new}")


# By the version that each starts from. It is given the arrays to change, and the document's name.
MIGRATIONS: dict[int, Callable[[Arrays, str], None]] = {1: _from_1_to_2}
