"""Many sources at once, in processes of this machine or on a Dask cluster."""

from __future__ import annotations

import multiprocessing
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor, wait
from dataclasses import replace
from typing import Any

from ftea_ros.errors import InputError
from ftea_ros.evaluation.run import Comparison, Job, evaluate, noting_errors

_POLL = 0.1
_stop: Any = None  # in a worker process, the parent's event


def in_processes(jobs: list[Job], workers: int, stop: threading.Event) -> Iterator[Comparison]:
    """In the jobs' order. Each has a process of its own, so that even a crash takes no other with it."""
    context = multiprocessing.get_context("spawn")
    shared = context.Event()

    def run(job: Job) -> Comparison:
        if stop.is_set():
            raise InputError("Interrupted.")
        with ProcessPoolExecutor(1, context, _start_worker, (shared,)) as process:
            return process.submit(_evaluate_in_worker, job).result()

    with ThreadPoolExecutor(workers) as pool:
        for job, future in [(job, pool.submit(run, job)) for job in jobs]:
            while wait([future], _POLL).not_done:
                if stop.is_set():
                    shared.set()
            yield _outcome(job, future)


def on_cluster(jobs: list[Job], address: str, stop: threading.Event) -> Iterator[Comparison]:
    """The workers need this package, and must see the sources and weights at the same paths."""
    from distributed import Client

    with Client(address, timeout=10) as client:
        futures = [client.submit(evaluate, replace(job, source=job.source.absolute()), pure=False) for job in jobs]
        for job, future in zip(jobs, futures, strict=True):
            while not (future.done() or stop.wait(_POLL)):
                pass
            yield _outcome(job, future) if future.done() else Comparison(str(job.source), error="Interrupted.")


def _outcome(job: Job, future: Future[Comparison]) -> Comparison:
    with noting_errors(failure := Comparison(str(job.source))):
        return replace(future.result(), source=str(job.source))
    return failure


def _start_worker(stop: Any) -> None:
    global _stop
    _stop = stop
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears Ctrl-C too, and asks for what is finished


def _evaluate_in_worker(job: Job) -> Comparison:
    return evaluate(job, _stop.is_set)
