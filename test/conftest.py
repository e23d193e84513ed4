import os
from pathlib import Path

import pytest
import torch

from ftea_ros import Segmenter
from ftea_ros.outputs.folders import write_frame
from ftea_ros.ros.profiles import dds_environment, stay_local
from ftea_ros.synthetic.scenes import generate

# Before any ROS starts: DDS stays on this machine, and apart from whatever else runs on it.
stay_local()
os.environ["ROS_DOMAIN_ID"] = str(20 + os.getpid() % 80)
os.environ.update(dds_environment())
if "PYTEST_XDIST_WORKER" in os.environ:  # threads that wait for each other crawl on cores that are shared
    os.environ["OMP_NUM_THREADS"] = "1"
    torch.set_num_threads(1)


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).parents[2] / "shared"
    if not (folder / "data/osd").is_dir():
        pytest.skip("needs real frames in ../shared, which are not ours to distribute")
    return folder


@pytest.fixture(scope="session")
def scenes():
    """Twelve labelled table scenes at 640x480 that training never saw."""
    return [generate((1234, index), layout="table", objects=5) for index in range(12)]


@pytest.fixture(scope="session")
def frame(scenes):
    return scenes[0][0]


@pytest.fixture(scope="session")
def scene_folder(scenes, tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenes")
    for index, scene in enumerate(scenes):
        write_frame(folder, f"scene{index}", *scene)
    return folder


@pytest.fixture(scope="session")
def frozen():
    return Segmenter(adapt="off")
