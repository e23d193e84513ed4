from contextlib import nullcontext

import torch

from ftea_ros.network.base import Inputs
from ftea_ros.network.devices import choose_precision, on_device
from ftea_ros.network.predictor import Predictor
from ftea_ros.network.weights import load_network


def test_folding_follows_batchnorm_exactly(frame):
    network, inputs = load_network(), Inputs.of(frame, (96, 128))
    predictor = Predictor(network, torch.float32)
    before = predictor(inputs).fused
    for name, tensor in network.state_dict().items():
        if name.endswith("running_var"):
            tensor *= 1.2
    assert torch.equal(predictor(inputs).fused, before)
    predictor.follow()
    assert not torch.allclose(predictor(inputs).fused, before, atol=0.1)
    assert torch.allclose(predictor(inputs).fused, network(inputs).fused, atol=0.01)


def test_the_network_keeps_to_the_device_that_it_is_on(frame):
    meta = torch.device("meta")  # mixing it with the CPU fails as a GPU would
    network = load_network().to(meta)
    fields = network(Inputs.of(frame, (96, 128)).to(meta), streams=True)
    cells = torch.arange(5, device=meta)
    assert network.upsample(network.embed(fields.fused[0]), fields, cells, (96, 128)).device == meta


def test_auto_precision_never_emulates_bfloat16(monkeypatch):
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", "AVX2")
    assert choose_precision("auto", torch.device("cpu")) == torch.float32


def test_float32_on_a_gpu_is_not_rounded_and_the_setting_is_put_back(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device", nullcontext)
    before = torch.backends.cudnn.allow_tf32
    with on_device(torch.device("cuda"), torch.float32):
        assert not torch.backends.cudnn.allow_tf32
    assert torch.backends.cudnn.allow_tf32 == before
