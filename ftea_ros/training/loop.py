"""The training loop. It resumes after a kill, and spreads over the processes that torchrun starts."""

from __future__ import annotations

import io
import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import torch
from torch import distributed
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader

from ftea_ros.errors import InputError
from ftea_ros.files import write_atomically
from ftea_ros.network.base import Network
from ftea_ros.network.devices import choose_device, choose_precision
from ftea_ros.network.lite import UcnLite
from ftea_ros.network.predictor import Predictor
from ftea_ros.network.weights import NETWORKS, load_network, save_network
from ftea_ros.sources.folders import StoredFrame
from ftea_ros.training.data import Samples
from ftea_ros.training.faults import own_statistics
from ftea_ros.training.links import collect_pairs, fit_linker
from ftea_ros.training.loss import losses
from ftea_ros.training.optimiser import Optimiser
from ftea_ros.training.plan import Plan
from ftea_ros.training.review import review

_LINK_FRAMES = 6000


def train(frames: list[StoredFrame], validation: list[StoredFrame], out: Path, plan: Plan) -> Iterator[int]:
    """Yield the number of steps done, from where `out` left off."""
    rank, processes = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
    if plan.batch % processes:
        raise InputError(f"A batch of {plan.batch} cannot be shared among {processes} processes.")
    device = choose_device(plan.device)
    if device.type == "cuda" and processes > 1:
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
    network = _first_network(plan).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    if plan.zoom_in and isinstance(network, UcnLite):  # objects are larger in a crop
        network.clustering = replace(network.clustering, min_area=0.01, merge_distance=0.22)
    elif isinstance(network, UcnLite):
        network.clustering = UcnLite.clustering
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 0.03  # batches are small, and the default makes the saved statistics jump about
    optimiser, checkpoint = Optimiser(network), out / "checkpoint.pt"
    done = _resume(checkpoint, network, optimiser) if checkpoint.exists() else 0
    model: torch.nn.Module = network
    if processes > 1:
        distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
        model = DistributedDataParallel(network, gradient_as_bucket_view=True)
    spoiled = 0 if plan.zoom_in else plan.batch // processes // 2  # the second stage never adapts
    samples = Samples(frames, network, plan, spoiled * processes)
    order = range(done * plan.batch + rank, plan.steps * plan.batch, processes)
    loader = DataLoader(samples, plan.batch // processes, sampler=order, num_workers=plan.workers)
    reduced = choose_precision("auto", device) != torch.float32
    history: dict[str, list[float]] = defaultdict(list)

    def save(step: int) -> None:
        weights = out / "weights.safetensors"
        save_network(network, weights, {"steps": str(step)})
        _save(checkpoint, network, optimiser, step)
        review(
            weights,
            plan,
            step,
            {name: sum(values) / len(values) for name, values in history.items()},
            validation,
            frames,
        )
        history.clear()

    yield done
    for step, (inputs, targets) in enumerate(loader, done + 1):
        network.train(not plan.settling(step))
        with torch.autocast(device.type, torch.bfloat16, enabled=reduced), own_statistics(network, spoiled):
            fields = model(inputs.to(device), streams=True)
        terms = losses(network, fields, type(targets)(*(tensor.to(device) for tensor in targets)))
        torch.stack(list(terms.values())).sum().backward()
        optimiser.step(plan.rate_at(step))
        for name, term in terms.items():
            history[name].append(term.item())
        if rank == 0 and step % plan.save_every == 0 and step < plan.steps:
            save(step)
        yield step
    if processes > 1:
        distributed.destroy_process_group()
    if rank == 0 and done < plan.steps:
        if isinstance(network, UcnLite):
            order = range(min(_LINK_FRAMES, plan.steps))
            singles = DataLoader(Samples(frames, network, plan), sampler=order, num_workers=plan.workers)
            pairs = collect_pairs(Predictor(network.eval(), choose_precision("auto", device)), singles)
            fit_linker(network.linker.cpu(), *pairs)
        save(plan.steps)


def _first_network(plan: Plan) -> Network:
    if plan.weights is not None:
        network = load_network(plan.weights).train()
        for name, parameter in network.named_parameters():
            parameter.requires_grad_(not name.startswith("linker."))  # it is fitted afterwards, on its own
        return network
    if plan.network not in NETWORKS:
        raise InputError(f"There is no network {plan.network!r}. Choose from {', '.join(NETWORKS)}.")
    torch.manual_seed(plan.seed)
    return NETWORKS[plan.network]()


def _save(path: Path, network: Network, optimiser: Optimiser, step: int) -> None:
    content, states = io.BytesIO(), [part.state_dict() for part in optimiser.parts]
    torch.save({"name": network.name, "network": network.state_dict(), "optimiser": states, "step": step}, content)
    write_atomically(path, content.getvalue())


def _resume(path: Path, network: Network, optimiser: Optimiser) -> int:
    saved = torch.load(path, map_location="cpu", weights_only=True)
    if saved["name"] != network.name:
        raise InputError(f"{path.parent} holds a run of {saved['name']}, not {network.name}. Choose another folder.")
    network.load_state_dict(saved["network"])
    for part, state in zip(optimiser.parts, saved["optimiser"], strict=True):
        part.load_state_dict(state)
    return int(saved["step"])
