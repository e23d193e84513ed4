"""The commands, as real processes, beside the same calls through the API."""

import re
import subprocess
import sys
import time
from pathlib import Path

from ftea_ros import Segmenter

FTEA = sys.executable, "-m", "ftea_ros"


def memory(process, which="VmHWM"):
    """Its peak, or its present VmRSS, in MiB. None once it has ended."""
    found = re.search(rf"{which}:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
    return found and int(found[1]) / 1024


def run(*command):
    """The seconds that it takes, and its peak memory in MiB."""
    start, peak = time.perf_counter(), 0
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        peak = memory(process) or peak
        time.sleep(0.01)
    if process.returncode:
        raise RuntimeError(f"This failed: {command}")
    return time.perf_counter() - start, peak


def api_rate(frames, adapt, device):
    segmenter = Segmenter(adapt=adapt, device=device)
    segmenter.segment(frames[0], aside=True)
    start = time.perf_counter()
    for frame in frames:
        segmenter.segment(frame)
        segmenter.adapt()
    return len(frames) / (time.perf_counter() - start)


def command_rate(arguments, sources, extra_frames, out):
    """From a short source and a longer one, so that start-up drops out: frames a second, and both peaks of memory."""
    (short, little), (long, much) = (run(*FTEA, *arguments, each, "--out", out, "--overwrite") for each in sources)
    return extra_frames / (long - short), little, much
