"""The format before torch 1.6, which we read ourselves."""

from collections import OrderedDict
from pathlib import Path

import pytest
import torch

from ftea_ros import InputError
from ftea_ros.network.checkpoints import read_checkpoint


def saved(content, path, zipped=False):
    torch.save(content, path, _use_new_zipfile_serialization=zipped)
    return path


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("dtype", [torch.float16, torch.float32, torch.float64])
def test_tensors_come_back_whatever_their_layout(tmp_path, dtype, zipped):
    whole = torch.randn(4, 5, 3, 2, generator=torch.Generator().manual_seed(0)).to(dtype)
    tensors = torch.nn.BatchNorm2d(3).state_dict()
    tensors.update(whole=whole, part=whole[1:, ::2].mT, last=whole.contiguous(memory_format=torch.channels_last))
    found = read_checkpoint(saved({"model": tensors, "epoch": 3}, tmp_path / "model.pth", zipped))
    torch.testing.assert_close(found, tensors, rtol=0, atol=0)


@pytest.mark.parametrize("zipped", [False, True])
def test_code_among_the_tensors_is_not_run(tmp_path, zipped):
    class Touch:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    with pytest.raises(InputError, match="could run code"):
        read_checkpoint(saved({"a": torch.ones(2), "b": Touch()}, tmp_path / "model.pth", zipped))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "view", [(3, (2,), (1,)), (-1, (2,), (1,)), (0, (2,), (9,)), (0, (2,), (-1,)), (0, (10**9,), (0,))]
)
def test_a_tensor_that_leaves_its_data_is_refused(tmp_path, view):
    class Outside:
        def __reduce__(self):
            rebuild, (storage, *_) = torch.ones(4).__reduce_ex__(2)
            return rebuild, (storage, *view, False, OrderedDict())

    with pytest.raises(InputError, match="damaged"):
        read_checkpoint(saved({"a": Outside()}, tmp_path / "model.pth"))


def test_a_file_cut_anywhere_is_refused(tmp_path):
    whole = saved({"a": torch.ones(3), "b": torch.tensor(7)}, tmp_path / "model.pth").read_bytes()
    for length in range(len(whole)):
        (tmp_path / "cut.pth").write_bytes(whole[:length])
        with pytest.raises(InputError, match="damaged"):
            read_checkpoint(tmp_path / "cut.pth")
