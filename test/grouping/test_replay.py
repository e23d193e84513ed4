"""The GPU's way through a frame. All but the last tests run without one."""

from dataclasses import replace
from functools import partial

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from ftea_ros import Segmenter
from ftea_ros.evaluation.metrics import average, score
from ftea_ros.grouping.pixels import group_pixels
from ftea_ros.grouping.replay import Replay
from ftea_ros.network.base import Fields, Inputs
from ftea_ros.network.lite import UcnLite
from ftea_ros.network.predictor import Predictor
from ftea_ros.network.resnet import UcnResnet34
from ftea_ros.network.shortcuts import fixed_shapes
from ftea_ros.network.weights import load_network
from ftea_ros.synthetic.scenes import generate

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
CPU, META = torch.device("cpu"), torch.device("meta")


@torch.no_grad()
def work(network, inputs):
    return group_pixels(network, network(inputs), inputs.shape)


class NothingOnTheHost(TorchDispatchMode):
    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        result = operation(*arguments, **options or {})
        tensors = [each for each in tree_leaves((arguments, result)) if isinstance(each, torch.Tensor)]
        assert all(each.device == META for each in tensors if each.ndim), operation
        return result


@pytest.mark.parametrize("kind", [UcnLite, UcnResnet34])
def test_with_fixed_shapes_nothing_is_read_from_the_device_or_sent_to_it(frame, kind):
    """Meta tensors have no values, so a shape or a branch that depends on one is an error."""
    network, inputs = Predictor(kind().eval().to(META), torch.float16).network, Inputs.of(frame, (96, 128)).to(META)
    network.clustering = replace(network.clustering, seeds=6, rounds=2)
    with fixed_shapes(), NothingOnTheHost():
        assert work(network, inputs).labels.shape == (96, 128)
    with pytest.raises((RuntimeError, NotImplementedError)):
        work(network, inputs)


@pytest.mark.parametrize(("layout", "objects"), [("table", 0), ("table", 1), ("table", 8), ("bin", 30), ("shelf", 9)])
def test_shortcuts_change_no_result(layout, objects):
    network, inputs = load_network(), Inputs.of(generate((9000, 1), (320, 240), layout, objects)[0], (240, 320))
    short = work(network, inputs)
    with fixed_shapes():
        fixed = work(network, inputs)
    assert len(short.confidence) > objects / 3 and (short.labels != fixed.labels).sum() < 5
    assert torch.allclose(short.confidence, fixed.confidence[: len(short.confidence)], atol=1e-3)
    assert (short.margins - fixed.margins).abs().mean() < 1e-4


def test_shortcuts_change_no_result_without_a_gate():
    torch.manual_seed(0)
    field = torch.randn(3, 4, 64).repeat_interleave(4, 0).repeat_interleave(4, 1) + 0.2 * torch.randn(12, 16, 64)
    label = partial(group_pixels, UcnResnet34(), Fields(field[None]), (96, 128))
    with fixed_shapes():
        fixed = label().labels
    assert fixed.max() >= 11 and torch.equal(fixed, label().labels)


def imitated(sticks):
    """A graph's behaviour: it repeats the work into the same tensors, unless it is broken."""

    def capture(work):
        outputs = work()
        return lambda: sticks or [old.copy_(new) for old, new in zip(outputs, work(), strict=True)], outputs

    return capture


def refusing(work):
    raise RuntimeError("operation not permitted when stream is capturing")


@pytest.mark.parametrize(
    ("capture", "sound"), [(imitated(sticks=False), True), (imitated(sticks=True), False), (refusing, False)]
)
def test_whatever_the_graph_does_the_labels_are_right(scenes, monkeypatch, recwarn, capture, sound):
    monkeypatch.setattr("ftea_ros.grouping.replay.capture", capture)
    replay, blank = Replay(plain := partial(work, load_network()), CPU), scenes[0][0]
    blank = replace(blank, rgb=0 * blank.rgb, depth=0 * blank.depth)
    for frame, shape in [(blank, (96, 128))] * 3 + [(scenes[1][0], (96, 128)), (scenes[2][0], (112, 128))]:
        inputs = Inputs.of(frame, shape)
        assert (replay(inputs).labels != plain(inputs).labels).sum() < 5
    assert replay.trusted == sound != any("without a CUDA graph" in str(each.message) for each in recwarn)


def test_an_empty_view_is_checked_no_more_often_than_any_other(frame, monkeypatch):
    plain, runs = partial(work, load_network()), []
    blank = Inputs.of(replace(frame, rgb=0 * frame.rgb, depth=0 * frame.depth), (96, 128))
    monkeypatch.setattr("ftea_ros.grouping.replay.capture", imitated(sticks=False))
    replay = Replay(lambda inputs: runs.append(None) or plain(inputs), CPU)
    for _ in range(4):
        assert not replay(blank).labels.any()
    runs.clear()
    for _ in range(3):
        replay(blank)
    assert len(runs) == 3 and replay.trusted


def test_new_weights_keep_their_addresses():
    predictor = Predictor(network := load_network(), torch.float16)
    before = [(each.data_ptr(), each.clone()) for each in predictor.network.parameters()]
    network.rgb[0][0][1].running_var *= 2
    predictor.follow()
    assert [each.data_ptr() for each in predictor.network.parameters()] == [address for address, _ in before]
    assert not torch.equal(next(predictor.network.parameters()), before[0][1])


@needs_gpu
@pytest.mark.parametrize("adapt", ["off", "continual", "tent"])
def test_a_gpu_gives_the_cpus_labels_while_both_learn(scenes, adapt):
    gpu, cpu = (Segmenter(device=device, adapt=adapt) for device in ("cuda", "cpu"))
    scores = []
    # Rounding can tip a doubtful link, which costs its frame 15 points, so twelve frames are too few.
    for frame, _ in scenes + [generate((1234, index), layout="table", objects=5) for index in range(12, 60)]:
        scores.append(score(gpu.segment(frame).labels, cpu.segment(frame).labels))
        assert gpu.adapt().state == cpu.adapt().state
    assert average(scores)["overlap_f"] >= 99 and (adapt == "tent" or gpu._first.replay.trusted)
    assert torch.cuda.max_memory_reserved() < 1e9
