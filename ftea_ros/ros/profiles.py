"""DDS settings for large images. The launch file imports this too, so it needs the standard library only."""

from __future__ import annotations

import os
import re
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
    return {profile_variable(): str(profile)}


def profile_variable() -> str:
    return FAST_DDS[os.environ.get("ROS_DISTRO") in ("humble", "iron", "jazzy")]


def clogged(proc: Path = Path("/proc")) -> str | None:
    """Linux keeps the pieces of incomplete datagrams for 30 s. Once its room for them is full, no large one arrives."""
    try:
        held = re.search(r"FRAG:.* memory (\d+)", (proc / "net/sockstat").read_text())
        room = int((proc / "sys/net/ipv4/ipfrag_high_thresh").read_text())
    except OSError:
        return None
    if not held or int(held[1]) < 0.9 * room:
        return None
    return (
        f"The network loses packets, and {int(held[1]) >> 10} KiB of broken datagrams now block the rest. "
        f"On the camera's host, point {profile_variable()} at a copy of config/fastdds_lossy.xml."
    )


def stay_local() -> None:
    """Keep the DDS of this process and its children on this machine."""
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    os.environ.pop("ROS_STATIC_PEERS", None)
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
