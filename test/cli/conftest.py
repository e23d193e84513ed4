import shutil
import sys

import pytest

from ftea_ros.cli import main
from ftea_ros.outputs.bags import write_sequence
from ftea_ros.sources.folders import list_frames


@pytest.fixture
def ftea(monkeypatch, capsys):
    """Run a command, and give its exit status and all that it printed."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["ftea", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        return ending.value.code or 0, "".join(capsys.readouterr())

    return run


@pytest.fixture
def folder(scene_folder, tmp_path):
    return shutil.copytree(
        scene_folder, tmp_path / "frames", ignore=shutil.ignore_patterns("scene[3-9].*", "scene1?.*")
    )


@pytest.fixture
def bag(folder, tmp_path):
    """The same frames and labels as `folder`."""
    write_sequence(tmp_path / "bag", [(frame := each.frame(), each.labels(frame)) for each in list_frames(folder)])
    return tmp_path / "bag"
