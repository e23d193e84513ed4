"""Memory and latency of the adapting node over time: python -m benchmarks.soak [MINUTES]"""

import sys
import tempfile
from pathlib import Path

from benchmarks.live import Figures, watching
from ftea_ros.outputs.folders import write_frame
from ftea_ros.synthetic.scenes import generate

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for index in range(60):
            write_frame(Path(folder), str(index), *generate((2024, index)))
        with watching(folder) as watcher:
            watcher.seconds_to_labels()
            for minute in range(1, 1 + int(sys.argv[1] if sys.argv[1:] else 32)):
                print(f"minute {minute}: {Figures.of(watcher.watch(60))}", flush=True)
