"""Builds the ROS messages for a pip install. Everything else is in pyproject.toml."""

import importlib.metadata
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext


def generators_prefix() -> Path | None:
    """Where pip put the message generators, if it has them for this platform."""
    try:
        site_packages = importlib.metadata.distribution("ros-kilted-rosidl-default-generators").locate_file("")
    except importlib.metadata.PackageNotFoundError:
        return None
    return Path(str(site_packages)).parents[2]


class BuildMessages(build_ext):
    def run(self) -> None:
        prefix = generators_prefix()
        # Messages built for PyPI's ROS must never hide those that colcon builds for a real one.
        if prefix is None or "ROS_DISTRO" in os.environ:
            return
        with tempfile.TemporaryDirectory() as build:
            try:
                self.ship(self.run_cmake(prefix, Path(build)))
            except (OSError, subprocess.CalledProcessError) as error:
                self.warn(f"Installing without the ROS messages, so all but the node will work: {error}")

    def run_cmake(self, prefix: Path, build: Path) -> Path:
        staged = Path(self.build_temp, "staged").resolve()
        shutil.rmtree(staged, ignore_errors=True)
        options = {
            "CMAKE_BUILD_TYPE": "Release",
            "CMAKE_INSTALL_PREFIX": staged,
            "CMAKE_INSTALL_LIBDIR": "lib",
            "CMAKE_PREFIX_PATH": prefix,
            "Python3_EXECUTABLE": sys.executable,
            "BUILD_TESTING": "OFF",
            "FTEA_PIP_BUILD": "ON",
        }
        configure = ["-G", "Ninja", "-S", ".", "-B", build, *(f"-D{name}={value}" for name, value in options.items())]
        for arguments in (configure, ["--build", build, "--target", "install"]):
            subprocess.run(["cmake", *arguments], check=True, env={**os.environ, "AMENT_PREFIX_PATH": str(prefix)})
        return staged

    def ship(self, staged: Path) -> None:
        """Generated Python joins the package, and the libraries and ament's index go under the environment's prefix."""
        (generated,) = staged.glob("**/*-packages/ftea_ros")
        (generated / "__init__.py").unlink()
        package = Path("ftea_ros") if self.editable_mode or self.inplace else Path(self.build_lib, "ftea_ros")
        shutil.copytree(generated, package, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.c", "__pycache__"))
        patterns = "lib/*.so", "lib/ftea_ros/*", "share/ament_index/**/ftea_ros", "share/ftea_ros/**/*"
        files = [path for pattern in patterns for path in staged.glob(pattern) if path.is_file()]
        self.distribution.data_files = [(str(path.parent.relative_to(staged)), [str(path)]) for path in files]
        if self.editable_mode:  # setuptools leaves data out of an editable wheel unless told
            self.run_command("install_data")

    def get_outputs(self) -> list[str]:
        return []

    def get_output_mapping(self) -> dict[str, str]:
        return {}


# The extension only makes setuptools call BuildMessages, and tag the wheel for this platform.
setup(ext_modules=[Extension("ftea_ros.messages", [])], cmdclass={"build_ext": BuildMessages})
