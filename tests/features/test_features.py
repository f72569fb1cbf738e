import cv2
import numpy as np
import pytest
import references
from hypothesis import given
from hypothesis import strategies as st
from samples import hand_frame

from livedet.features.colour import NO_COLOUR, opponent_palette
from livedet.features.hog import CELL, CONTRAST, describe
from livedet.features.pyramid import build_pyramid, crop, is_colourless

sides = st.integers(16, 150)


@given(sides, sides, st.sampled_from([1, 3, 4]), st.sampled_from([1, 2.5, 4, 9]), st.integers(1, 2))
def test_octaves_are_box_means(height, width, channels, finest, threads):
    frame = np.random.default_rng(height).integers(0, 256, (height, width, channels), np.uint8)
    pyramid = build_pyramid(frame, finest, threads)
    expected = references.octaves(frame, pyramid.shrink, len(pyramid.octaves))
    for (first, columns, rows, pitch), wanted in zip(pyramid.octaves, expected, strict=True):
        pixels = pyramid.pixels[first : first + rows * pitch].view(np.uint8).reshape(rows, pitch, 4)
        np.testing.assert_array_equal(pixels[:, :columns, :3], wanted)


@given(
    st.floats(-60, 150),
    st.floats(-60, 100),
    st.floats(0.2, 1.95),
    st.integers(1, 40),
    st.integers(1, 40),
)
def test_crops_are_bilinear_and_repeat_the_border(x, y, step, rows, columns):
    frame = np.random.default_rng(0).integers(0, 256, (70, 101, 3), np.uint8)
    box = np.array([x, y, x + step * columns, y + step * rows], np.float32)
    cut = crop(build_pyramid(frame), box[None], rows, columns)[0, ..., :3]
    np.testing.assert_allclose(cut, references.resample(frame, box, rows, columns), atol=3)


@given(st.integers(1, 40), st.integers(1, 15), st.sampled_from([1, 3, 4]))
def test_a_picture_narrower_than_a_vector_is_sampled_rightly(height, width, channels):
    frame = np.random.default_rng(width).integers(0, 256, (height, width, channels), np.uint8)
    pyramid = build_pyramid(frame)
    cut = crop(pyramid, np.array([[-2, 0, width + 2, height]]), height, width + 4)[0, ..., :3]
    wanted = np.pad(frame[..., :3], ((0, 0), (2, 2), (0, 0)), "edge")
    np.testing.assert_array_equal(cut, np.broadcast_to(wanted, cut.shape))
    assert (pyramid.width, pyramid.height) == (width, height)


def test_a_coarse_crop_does_not_alias():
    stripes = np.tile(np.array([0, 255], np.uint8), (256, 128))[..., None]
    cut = crop(build_pyramid(stripes), np.array([[0, 0, 250, 250]]), 30, 30)[0, ..., :3]
    assert np.abs(cut.astype(int) - 128).max() <= 1


@pytest.mark.parametrize("shape", [(1, 1), (10, 10), (7, 37)])
def test_cells_agree_with_the_plain_form(shape):
    frame = hand_frame()[0]
    palette = opponent_palette()
    rows, columns = shape
    pyramid = build_pyramid(frame)
    reach = int(1.5 * CELL) + 1
    box = np.array([[120, 80, 120 + CELL * columns, 80 + CELL * rows]])
    pixels = frame[80 - reach : box[0, 3] + reach, 120 - reach : box[0, 2] + reach]
    expected = references.cells(pixels, crop(pyramid, box, rows, columns)[0, ..., :3], palette)
    error = np.abs(describe(pyramid, box, shape, palette)[0] - expected)
    assert error.max() < 7  # directions are rounded to 96
    assert error.mean() < 0.6


def test_an_edge_fills_the_bin_of_its_direction():
    frame = np.zeros((64, 64, 1), np.uint8)
    frame[32:] = 200
    cell = describe(build_pyramid(frame), np.array([[24, 30, 28, 34]]), (1, 1), NO_COLOUR)[0, 0, 0]
    assert cell[:CONTRAST].tolist() == [0, 0, 0, 127, *[0] * 8]


def test_a_grey_frame_is_its_own_three_channels():
    grey = cv2.cvtColor(hand_frame()[0], cv2.COLOR_BGR2GRAY)[..., None]
    box = np.array([[90, 50, 230, 190]])
    one = describe(build_pyramid(grey), box, (8, 8), opponent_palette())
    three = describe(build_pyramid(grey.repeat(3, 2)), box, (8, 8), opponent_palette())
    np.testing.assert_array_equal(one, three)


def test_grey_and_tinted_frames_are_colourless():
    frame = hand_frame()[0]
    grey = frame[..., 1:2]
    tinted = np.clip(grey + np.array([-20, 0, 15]), 0, 255).astype(np.uint8)
    assert not is_colourless(build_pyramid(frame))
    assert is_colourless(build_pyramid(grey))
    assert is_colourless(build_pyramid(tinted))
