from dataclasses import astuple

import numpy as np
import pytest
from rosbags import rosbag2
from rosbags.typesys import Stores, get_typestore

from ftea_ros import Frame, InputError, Intrinsics
from ftea_ros.sources.bags import Bag, is_bag

STORE = get_typestore(Stores.LATEST)
COLOUR, DEPTH, INFO = "/arm/color/image_raw", "/arm/aligned_depth_to_color/image_raw", "/arm/color/camera_info"
RNG = np.random.default_rng(0)
FRAME = Frame(
    RNG.integers(0, 256, (96, 128, 3), np.uint8),
    RNG.integers(300, 900, (96, 128), np.uint16),
    Intrinsics(99, 98, 60, 50),
)


def make(kind, **fields):
    return STORE.types[kind.replace("/", "/msg/")](**fields)


def message(topic, second):
    header = make("std_msgs/Header", stamp=make("builtin_interfaces/Time", sec=second, nanosec=0), frame_id="camera")
    common = {"header": header, "height": 96, "width": 128}
    if topic.endswith("info"):
        roi = make("sensor_msgs/RegionOfInterest", x_offset=0, y_offset=0, height=0, width=0, do_rectify=False)
        k, unused = np.array([99.0, 0, 60, 0, 98, 50, 0, 0, 1]), {"d": np.zeros(0), "r": np.zeros(9), "p": np.zeros(12)}
        return make(
            "sensor_msgs/CameraInfo", **common, **unused, k=k, distortion_model="", binning_x=0, binning_y=0, roi=roi
        )
    pixels, encoding = (FRAME.millimetres(), "16UC1") if "depth" in topic or "stereo" in topic else (FRAME.rgb, "rgb8")
    data = pixels.view(np.uint8).ravel()
    return make("sensor_msgs/Image", **common, encoding=encoding, is_bigendian=0, step=len(data) // 96, data=data)


def record(path, events, plugin=rosbag2.StoragePlugin.MCAP):
    with rosbag2.Writer(path, version=9, storage_plugin=plugin) as writer:
        connections = {}
        for time, (topic, second) in enumerate(events):
            content = message(topic, second)
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, content.__msgtype__, typestore=STORE)
            writer.write(connections[topic], time, STORE.serialize_cdr(content, content.__msgtype__))
    return path


def frames(*seconds, topics=(COLOUR, DEPTH)):
    return [(topic, second) for second in seconds for topic in topics]


@pytest.mark.parametrize("bare", [False, True])
@pytest.mark.parametrize("plugin", list(rosbag2.StoragePlugin))
def test_a_bag_gives_its_frames_also_before_the_first_camera_info(tmp_path, plugin, bare):
    others = "/arm/depth/image_raw", "/ftea/overlay"
    path = record(tmp_path / "bag", [*frames(1, 2, topics=(COLOUR, DEPTH, *others)), (INFO, 0), (COLOUR, 3)], plugin)
    path = next(path.glob("bag.*")) if bare else path
    bag = Bag(path)
    read = {stored.name: stored.frame() for stored in bag}
    assert is_bag(path) and (list(read), bag.unpaired) == (["1000000000", "2000000000"], 1)
    for frame in read.values():
        assert np.array_equal(frame.rgb, FRAME.rgb) and np.array_equal(frame.depth, FRAME.depth)
        assert frame.intrinsics == FRAME.intrinsics


def test_stamps_that_repeat_never_share_a_name(tmp_path):
    assert len({stored.name for stored in Bag(record(tmp_path / "bag", [(INFO, 0), *frames(1, 2, 1, 2, 2)]))}) == 5


def test_two_cameras_are_listed_with_the_option_that_chooses(tmp_path):
    head = "/head/rgb/image_raw", "/head/stereo/image_raw", "/head/rgb/camera_info"
    path = record(tmp_path / "bag", frames(1, topics=(COLOUR, DEPTH, INFO, *head)) + frames(2, topics=head))
    with pytest.raises(InputError, match=f"--color, from: {COLOUR}, {head[0]}"):
        Bag(path)
    assert len(list(Bag(path, colour=head[0]))) == 2


def test_without_its_own_camera_info_it_asks_for_intrinsics(tmp_path):
    path = record(tmp_path / "bag", frames(1, topics=(COLOUR, DEPTH, "/arm/aligned_depth_to_color/camera_info")))
    with pytest.raises(InputError, match="--intrinsics"):
        Bag(path)
    assert astuple(next(iter(Bag(path, FRAME.intrinsics))).frame().intrinsics) == (99, 98, 60, 50)


def test_stamps_that_never_meet_are_named(tmp_path):
    with pytest.raises(InputError, match="4000 ms apart"):
        list(Bag(record(tmp_path / "bag", [(INFO, 0), (COLOUR, 1), (DEPTH, 5)])))


def test_a_cut_recording_is_refused_with_the_repair(tmp_path):
    (file,) = record(tmp_path / "bag", [(INFO, 0), *frames(1, 2, 3)]).glob("*.mcap")
    file.write_bytes(file.read_bytes()[:-50_000])
    with pytest.raises(InputError, match="mcap recover"):
        list(Bag(file))


def test_a_real_unaligned_bag_is_refused(shared):
    with pytest.raises(InputError, match=r"fx=390 and colour fx=613.*align_depth"):
        Bag(shared / "data/bags/librealsense_single_depth_color_640x480.bag")
