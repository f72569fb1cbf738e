import numpy as np
import pytest
import references
from samples import hand_frame

from livedet.detection.crops import Crops, network_inputs
from livedet.detection.inference import Runner
from livedet.features.pyramid import build_pyramid
from livedet.model.layers import Stepping
from livedet.model.network import INPUT, Head, Network
from livedet.pretrained.quantise import FloatLayer, quantise
from livedet.training.stream import SceneStream

torch = pytest.importorskip("torch", reason="the network extra is not installed")

from livedet.training.network.pretrained import PretrainedNetwork  # noqa: E402
from livedet.training.network.rounds import Rounds  # noqa: E402
from livedet.training.network.tensors import measure_ranges  # noqa: E402


def every_kind_of_layer(rng):
    def weighted(kind, source, shape, stepping, ceiling):
        filters = shape[-1] if kind == "depthwise" else shape[0]
        weights = rng.normal(0, (2 * filters / np.prod(shape)) ** 0.5, shape)
        return FloatLayer(kind, (source,), stepping, weights, rng.normal(0, 0.3, filters), ceiling)

    return [
        weighted("convolution", INPUT, (24, 3, 3, 4), Stepping(2, 0, 1), 6),
        weighted("convolution", 0, (16, 1, 1, 24), Stepping(), None),
        weighted("convolution", 1, (72, 1, 1, 16), Stepping(), 6),
        FloatLayer("max-pool", (1,)),
        weighted("depthwise", 2, (5, 5, 72), Stepping(2, 1, 2), 6),
        weighted("convolution", 4, (16, 1, 1, 72), Stepping(), None),
        FloatLayer("sum", (5, 3)),
        weighted("convolution", 6, (5, 1, 1, 16), Stepping(), None),
    ]


def test_a_network_in_eight_bits_answers_as_it_did_in_floats():
    rng = np.random.default_rng(0)
    layers = every_kind_of_layer(rng)
    corners = rng.uniform(60, 120, (64, 2))
    boxes = np.hstack([corners, corners + 100], dtype=np.float32)
    angles = rng.uniform(-3, 3, 64).astype(np.float32)
    pyramid = build_pyramid(hand_frame()[0])
    inputs = network_inputs(pyramid, Crops(boxes, angles, 32, 1.2))
    in_floats = PretrainedNetwork(layers, frozen=2).requires_grad_(False)
    ranges = measure_ranges(in_floats.maps, torch.from_numpy(inputs))
    heads = (Head("all", 7, 0, 5),)
    network = Network(side=32, context=1.2, layers=quantise(layers, ranges), heads=heads)

    runner = Runner(network)
    answers = runner.head(runner(pyramid, boxes, angles=angles), "all")

    np.testing.assert_array_equal(answers[0], references.run_network(network, inputs[0])["all"])
    exact = in_floats(torch.from_numpy(inputs)).view(64, 5, 8, 8).permute(0, 2, 3, 1).numpy()
    assert (answers - exact).std() < 0.06 * exact.std((0, 1, 2)).mean()


def test_training_that_is_stopped_and_resumed_ends_the_same(tmp_path):
    def train(checkpoint, share=1):
        stream = SceneStream(lambda number, rng: rng.random(), progress=False)
        rounds = Rounds(stream, 30, 6, checkpoint)
        line = torch.nn.Linear(1, 1)
        optimiser = torch.optim.Adam(line.parameters(), 0.1)
        for this in rounds.run("fitting", {"line": line, "optimiser": optimiser}, share):
            values = list(stream.visit(lambda value, _: value, this.scenes, "drawing"))
            error = line(torch.tensor(values)[:, None]) - this.rng.random()
            optimiser.zero_grad()
            error.square().sum().backward()
            optimiser.step()
        return line.weight.item(), line.bias.item()

    halfway = train(tmp_path / "stopped.pt", share=0.5)
    assert train(tmp_path / "stopped.pt") == train(None) != halfway
