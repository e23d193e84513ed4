"""DDS settings for large images. The launch file imports this too, so it needs the standard library only."""

from __future__ import annotations

import os
import sys
from pathlib import Path

FAST_DDS = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")


def installed(name: str) -> Path | None:
    """A file of our `config` folder, wherever colcon or pip put it."""
    prefixes = [*filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)), sys.prefix]
    return next((path for prefix in prefixes if (path := Path(prefix, "share/ftea_ros/config", name)).is_file()), None)


def dds_environment() -> dict[str, str]:
    """The variable that selects our Fast DDS profile, unless the user has set up transports of their own."""
    own = any(os.environ.get(name) for name in (*FAST_DDS, "FASTDDS_BUILTIN_TRANSPORTS")) or any(
        Path().glob("DEFAULT_FAST*_PROFILES.xml")
    )
    # ROS_LOCALHOST_ONLY confines only the transport that ROS itself adds, so ours would reach the network.
    if own or os.environ.get("ROS_LOCALHOST_ONLY") == "1" or not (profile := installed("fastdds.xml")):
        return {}
    return {FAST_DDS[os.environ.get("ROS_DISTRO") in ("humble", "iron", "jazzy")]: str(profile)}


def stay_local() -> None:
    """Keep the DDS of this process and its children on this machine."""
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    os.environ.pop("ROS_STATIC_PEERS", None)
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
