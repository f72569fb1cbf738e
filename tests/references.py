"""Plain NumPy twins of the fast paths that several tests need."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import map_coordinates

from livedet.boxes import inside, iou
from livedet.detection.candidates import Candidates
from livedet.features import colour, hog
from livedet.model.bank import BLOCK
from livedet.model.network import INPUT


def octaves(frame, shrink, count):
    frame = np.broadcast_to(frame[..., :3], (*frame.shape[:2], 3)).astype(float)
    rows = frame.shape[0] // shrink
    columns = frame.shape[1] // shrink
    blocks = frame[: rows * shrink, : columns * shrink].reshape(rows, shrink, columns, shrink, 3)
    found = [np.floor(blocks.mean((1, 3)) + 0.5)]
    while len(found) < count:
        last = found[-1]
        last = np.pad(last, ((0, len(last) % 2), (0, last.shape[1] % 2), (0, 0)), "edge")
        found.append(np.floor(last.reshape(len(last) // 2, 2, -1, 2, 3).mean((1, 3)) + 0.5))
    return found


def resample(picture, box, rows, columns):
    y = box[1] + (np.arange(rows) + 0.5) * (box[3] - box[1]) / rows - 0.5
    x = box[0] + (np.arange(columns) + 0.5) * (box[2] - box[0]) / columns - 0.5
    grid = np.meshgrid(y, x, indexing="ij")
    planes = picture.astype(float).transpose(2, 0, 1)
    return np.dstack([map_coordinates(plane, grid, order=1, mode="nearest") for plane in planes])


def resample_turned(picture, square):
    down, across = (np.indices((square.side,) * 2) - (square.side - 1) / 2) * square.step
    places = complex(square.x, square.y) + (across + 1j * down) * np.exp(1j * square.angle)
    grid = [places.imag - 0.5, places.real - 0.5]
    planes = picture.astype(float).transpose(2, 0, 1)
    return np.dstack([map_coordinates(plane, grid, order=1, mode="nearest") for plane in planes])


def cells(pixels, means, palette):
    """`pixels` reach 1.5 cells and a pixel past the grid; `means` are the cells' colours."""
    pixels = pixels.astype(float)
    dx = pixels[1:-1, 2:] - pixels[1:-1, :-2]
    dy = pixels[2:, 1:-1] - pixels[:-2, 1:-1]
    strongest = np.argmax(dx**2 + dy**2, 2)[..., None]
    dx, dy = (np.take_along_axis(slope, strongest, 2) for slope in (dx, dy))
    place = np.arctan2(dy, dx) / (2 * np.pi) * hog.ORIENTATIONS - np.arange(hog.ORIENTATIONS)
    apart = np.abs((place + hog.ORIENTATIONS / 2) % hog.ORIENTATIONS - hog.ORIENTATIONS / 2)
    votes = np.maximum(1 - apart, 0) * np.hypot(dx, dy)
    tent = 1 - np.abs(np.arange(2 * hog.CELL) + 0.5 - hog.CELL) / hog.CELL
    spans = sliding_window_view(votes, (2 * hog.CELL,) * 2, (0, 1))[:: hog.CELL, :: hog.CELL]
    histograms = spans @ tent @ tent / hog.CELL**2
    strength = histograms.sum(2)
    blocks = np.sqrt(sliding_window_view(strength**2, (2, 2)).mean((2, 3)) + hog.NOISE**2)
    around = sliding_window_view(blocks, (2, 2))[:, :, None]
    shares = np.minimum(histograms[1:-1, 1:-1, :, None, None] / around / hog.CLIP, 1)
    contrast = np.minimum(np.sqrt(strength[1:-1, 1:-1]) * hog.CONTRAST_GAIN, 127)
    blue, green, red = means.astype(float).transpose(2, 0, 1)
    gain = colour.BINS / 2 / colour.REACH / (blue + green + red + colour.DARK)
    u, v = (
        np.clip(difference * gain + colour.BINS / 2, 0, colour.BINS - 1).astype(int)
        for difference in (red - green, green - blue)
    )
    return np.dstack(
        [
            127 * shares.mean((3, 4)),
            contrast,
            np.sqrt(blue + green + red) * colour.BRIGHTNESS_GAIN,
            palette[u, v],
        ]
    )


def apply_layer(layer, inputs, stride=1):
    """Float answers at every place of a (rows, columns, channels) array of bytes."""
    sites = sliding_window_view(inputs, layer.weights.shape[1:])[::stride, ::stride, 0]
    weights = layer.weights.reshape(len(layer.weights), -1).astype(float)
    sums = sites.reshape(*sites.shape[:2], -1) @ weights.T
    return sums.astype(np.float32) * layer.scale + layer.bias


def to_bytes(values, width=None):
    values = np.clip(values + np.float32(0.5), 0, 127).astype(np.uint8)
    return np.pad(values, ((0, 0), (0, 0), (0, (width or values.shape[2]) - values.shape[2])))


def gate_margins(bank, cells):
    """For each block of windows."""
    values = cells[bank.gate_trim :, bank.gate_trim :]
    for number, layer in enumerate(bank.gate.layers):
        answers = apply_layer(layer, values, 1 if number else BLOCK)
        values = to_bytes(answers, layer.width)
    return answers.max(2)


def exhaustive_scan(bank, pyramid, patches):
    """Every mode at every window of every patch, whatever the gate says of it."""
    boxes = []
    margins = []
    modes = []
    for left, top, cell, across, down in patches:
        rows, columns = (
            int(blocks) * BLOCK - 1 + cells
            for blocks, cells in zip((down, across), bank.window.shape, strict=True)
        )
        area = np.array([[left, top, left + columns * cell, top + rows * cell]])
        cells = hog.describe(pyramid, area, (rows, columns), bank.palette)[0]
        middle = to_bytes(apply_layer(bank.components, cells), bank.components.width)
        scores = apply_layer(bank.mixing, middle)
        y, x = np.indices(scores.shape[:2]).reshape(2, -1)
        modes.append(scores.argmax(2).ravel())
        by_gate = gate_margins(bank, cells)[y // BLOCK, x // BLOCK]
        margins.append(scores.max(2).ravel() + bank.gate.weight * by_gate)
        placed = bank.boxes[modes[-1]] * np.tile(bank.window.shape[::-1], 2) + np.column_stack(
            [x, y, x, y]
        )
        boxes.append(placed * cell + (left, top, left, top))
    return Candidates(
        np.concatenate(boxes, dtype=np.float32), np.concatenate(margins), np.concatenate(modes)
    )


def suppress(boxes, scores, limit, overlap, nested):
    kept = []
    for i in np.argsort(-scores, kind="stable"):
        within = np.maximum(inside(boxes[i], boxes[kept]), inside(boxes[kept], boxes[i]))
        if (
            len(kept) < limit
            and not ((iou(boxes[i], boxes[kept]) > overlap) | (within > nested)).any()
        ):
            kept.append(i)
    return kept


def apply_depthwise(filters, inputs, stride=1):
    size = len(filters.weights)
    sites = sliding_window_view(inputs, (size, size), (0, 1))[::stride, ::stride]
    sums = np.einsum("yxcij,ijc->yxc", sites.astype(int), filters.weights.astype(int))
    return sums.astype(np.float32) * filters.scale + filters.bias


def apply_typed_layer(layer, sources):
    """Float answers, from sources that are already padded."""
    if layer.kind == "convolution":
        return apply_layer(layer.filters, sources[0], layer.stepping.stride)
    if layer.kind == "depthwise":
        return apply_depthwise(layer.filters, sources[0], layer.stepping.stride)
    if layer.kind == "sum":
        return sources[0] * layer.weights[0] + sources[1] * layer.weights[1] + layer.weights[2]
    return sliding_window_view(sources[0], (2, 2), (0, 1))[::2, ::2].max((3, 4))


def run_network(network, inputs):
    """Each head's outputs for one crop."""
    maps = {INPUT: inputs}
    floats = {}
    for number, layer in enumerate(network.layers):
        border = [layer.stepping[1:]] * 2 + [(0, 0)]
        signed = {INPUT, *network.signed}
        sources = [
            np.pad(maps[source], border, constant_values=64 if source in signed else 0)
            for source in layer.sources
        ]
        floats[number] = apply_typed_layer(layer, sources)
        maps[number] = to_bytes(floats[number], network.shapes[number].channels)
    return {
        head.name: floats[head.layer][..., head.first : head.first + head.channels]
        for head in network.heads
    }
