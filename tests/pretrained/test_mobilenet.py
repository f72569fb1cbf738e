import numpy as np
import pytest
from safetensors.numpy import load_file
from samples import hand_frame, sign_scene

from livedet.detection.crops import SPREAD, Crops, network_inputs
from livedet.detection.inference import Runner
from livedet.features.pyramid import build_pyramid
from livedet.pretrained.features import Features, Tap, View
from livedet.pretrained.fetching import FILE
from livedet.pretrained.mobilenet import load_backbone
from livedet.simd.convolution import MIDDLE

VIEW = View(96, 1.2, (Tap("stride 16"),))


def reference(tensors, rgb):
    """The network up to stride 16, in floats, straight from its file."""
    torch = pytest.importorskip("torch", reason="the network extra is not installed")
    functions = torch.nn.functional
    tensors = {name: torch.tensor(value) for name, value in tensors.items()}

    def layer(x, name, norm, stride=1, rectified=True):
        weights = tensors[f"{name}.weight"]
        groups = x.shape[1] // weights.shape[1]
        x = functions.conv2d(x, weights, None, stride, weights.shape[2] // 2, groups=groups)
        parts = ("running_mean", "running_var", "weight", "bias")
        x = functions.batch_norm(x, *(tensors[f"{norm}.{part}"] for part in parts))
        return x.relu() if rectified else x

    x = layer(torch.tensor(rgb).permute(0, 3, 1, 2), "conv_stem", "bn1", 2)
    for block, stride in (("0.0", 2), ("0.1", 1), ("1.0", 2), ("1.1", 1)):
        x = layer(x, f"blocks.{block}.conv", f"blocks.{block}.bn1", stride)
    for number in range(6):
        before = x
        for part in ("dw_start", "pw_exp", "dw_mid", "pw_proj"):
            name = f"blocks.2.{number}.{part}"
            if f"{name}.conv.weight" in tensors:
                stride = 2 if (number, part) == (0, "dw_mid") else 1
                x = layer(x, f"{name}.conv", f"{name}.bn", stride, part in ("pw_exp", "dw_mid"))
        x = x + before if number else x
    return x.permute(0, 2, 3, 1).numpy()


def boxes_on(picture, count):
    rng = np.random.default_rng(0)
    corners = rng.uniform(0, 0.4, (count, 2)) * picture.shape[1::-1]
    return np.hstack([corners, corners + rng.uniform(60, 90, (count, 1))]).astype(np.float32)


def test_eight_bits_keep_what_the_floats_give(pretrained):
    picture, _ = hand_frame()
    pyramid = build_pyramid(picture)
    boxes = boxes_on(picture, 24)
    seen = network_inputs(pyramid, Crops(boxes, np.zeros(24, np.float32), VIEW.side, VIEW.context))
    rgb = (seen[..., 2::-1].astype(np.float32) - MIDDLE) / SPREAD
    exact = reference(load_file(pretrained / FILE), rgb)
    quantised = Features(load_backbone(pretrained), VIEW)(pyramid, boxes).reshape(exact.shape)
    channels = range(exact.shape[3])
    alike = [np.corrcoef(exact[..., c].ravel(), quantised[..., c].ravel())[0, 1] for c in channels]
    assert np.median(alike) > 0.9


def test_heads_give_the_product_of_their_weights_and_the_features(pretrained):
    picture, *_ = sign_scene(0)
    pyramid = build_pyramid(picture)
    boxes = boxes_on(picture, 20)
    view = View(96, 1.2, (Tap("stride 16", 2), Tap("stride 32"), Tap("top", 0)))
    features = Features(load_backbone(pretrained), view)
    rows = features(pyramid, boxes)
    rng = np.random.default_rng(1)
    weights = rng.normal(0, 0.01, (features.length, 5)).astype(np.float32)
    bias = rng.normal(size=5).astype(np.float32)
    runner = Runner(features.under_heads(weights, bias, rows.mean(0)))
    expected = rows @ weights + bias
    error = runner.summed(runner(pyramid, boxes)) - expected
    assert np.abs(error).max() < 0.1 * expected.std(0).min()
