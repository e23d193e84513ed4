import contextlib
import shutil
import sqlite3
from dataclasses import astuple
from functools import partial

import numpy as np
import pytest
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from ftea_ros import Frame, InputError, Intrinsics
from ftea_ros.sources import bags
from ftea_ros.sources.reading import Reading
from ftea_ros.sources.recordings import is_bag
from ftea_ros.sources.samples import Source

STORE = get_typestore(Stores.LATEST)
COLOUR, DEPTH, INFO = "/arm/color/image_raw", "/arm/aligned_depth_to_color/image_raw", "/arm/color/camera_info"
RNG = np.random.default_rng(0)
FRAME = Frame(
    RNG.integers(0, 256, (96, 128, 3), np.uint8),
    RNG.integers(300, 900, (96, 128), np.uint16),
    Intrinsics(99, 98, 60, 50),
)


def open_bag(path, **reading):
    return bags.Bag(path, Reading(**reading))


def make(kind, **fields):
    return STORE.types[kind.replace("/", "/msg/")](**fields)


def transform(parent, child, second, x, yaw=0.0):
    stamp = make("builtin_interfaces/Time", sec=int(second), nanosec=round(second % 1 * 1e9))
    moved = make(
        "geometry_msgs/Transform",
        translation=make("geometry_msgs/Vector3", x=x, y=0, z=0),
        rotation=make("geometry_msgs/Quaternion", x=0, y=0, z=np.sin(yaw / 2), w=np.cos(yaw / 2)),
    )
    header = make("std_msgs/Header", stamp=stamp, frame_id=parent)
    stamped = make("geometry_msgs/TransformStamped", header=header, child_frame_id=child, transform=moved)
    return make("tf2_msgs/TFMessage", transforms=[stamped])


def rgb_at(second):
    """Frames after the tenth second differ, so that compression cannot fold them into one."""
    return FRAME.rgb if second < 10 else np.random.default_rng(second).integers(0, 256, (96, 128, 3), np.uint8)


def message(topic, second):
    if topic.startswith("/tf"):
        return transform(*second)
    header = make("std_msgs/Header", stamp=make("builtin_interfaces/Time", sec=second, nanosec=0), frame_id="camera")
    common = {"header": header, "height": 96, "width": 128}
    if topic.endswith("info"):
        roi = make("sensor_msgs/RegionOfInterest", x_offset=0, y_offset=0, height=0, width=0, do_rectify=False)
        k, unused = np.array([99.0, 0, 60, 0, 98, 50, 0, 0, 1]), {"d": np.zeros(0), "r": np.zeros(9), "p": np.zeros(12)}
        return make(
            "sensor_msgs/CameraInfo", **common, **unused, k=k, distortion_model="", binning_x=0, binning_y=0, roi=roi
        )
    pixels, encoding = (
        (FRAME.millimetres(), "16UC1") if "depth" in topic or "stereo" in topic else (rgb_at(second), "rgb8")
    )
    if topic.endswith(("labels", "truth", "body")):  # as many rows as the stamp says
        pixels, encoding = np.repeat(np.arange(96) < second, 128).astype(np.uint16), "mono16"
    data = pixels.view(np.uint8).ravel()
    return make("sensor_msgs/Image", **common, encoding=encoding, is_bigendian=0, step=len(data) // 96, data=data)


def record(path, events, plugin=rosbag2.StoragePlugin.MCAP, compression=None):
    writer = rosbag2.Writer(path, version=9, storage_plugin=plugin)
    if compression:
        writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    with writer:
        connections = {}
        for time, (topic, second) in enumerate(events):
            content = message(topic, second)
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, content.__msgtype__, typestore=STORE)
            writer.write(connections[topic], time, STORE.serialize_cdr(content, content.__msgtype__))
    return path


def record_ros1(path, events, compression=None):
    writer, old = rosbag1.Writer(path), get_typestore(Stores.ROS1_NOETIC)
    if compression:
        writer.set_compression(writer.CompressionFormat[compression])
    writer.chunk_threshold = 100_000
    with writer:
        connections = {}
        for time, (topic, second) in enumerate(events):
            kind = (content := message(topic, second)).__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=old)
            writer.write(connections[topic], time, STORE.cdr_to_ros1(STORE.serialize_cdr(content, kind), kind))
    return path


def seconds_in(bag):
    """Each frame's stamp. Every frame must be whole."""
    read = {stored.stamp // 10**9: stored.frame() for stored in bag}
    assert all(np.array_equal(f.rgb, rgb_at(s)) and np.array_equal(f.depth, FRAME.depth) for s, f in read.items())
    return list(read)


def frames(*seconds, topics=(COLOUR, DEPTH)):
    return [(topic, second) for second in seconds for topic in topics]


@pytest.mark.parametrize("bare", [False, True])
@pytest.mark.parametrize("plugin", list(rosbag2.StoragePlugin))
def test_a_bag_gives_its_frames_also_before_the_first_camera_info(tmp_path, plugin, bare):
    others = "/arm/depth/image_raw", "/ftea/overlay"
    path = record(tmp_path / "bag", [*frames(1, 2, topics=(COLOUR, DEPTH, *others)), (INFO, 0), (COLOUR, 3)], plugin)
    path = next(path.glob("bag.*")) if bare else path
    bag = open_bag(path)
    read = {stored.name: stored.frame() for stored in bag}
    assert is_bag(path) and (list(read), bag.unpaired) == (["1000000000", "2000000000"], 1)
    for frame in read.values():
        assert np.array_equal(frame.rgb, FRAME.rgb) and np.array_equal(frame.depth, FRAME.depth)
        assert frame.intrinsics == FRAME.intrinsics


def test_stamps_that_repeat_never_share_a_name(tmp_path):
    assert len({stored.name for stored in open_bag(record(tmp_path / "bag", [(INFO, 0), *frames(1, 2, 1, 2, 2)]))}) == 5


def test_two_cameras_are_listed_with_the_option_that_chooses(tmp_path):
    head = "/head/rgb/image_raw", "/head/stereo/image_raw", "/head/rgb/camera_info"
    path = record(tmp_path / "bag", frames(1, topics=(COLOUR, DEPTH, INFO, *head)) + frames(2, topics=head))
    with pytest.raises(InputError, match=f"--color, from: {COLOUR}, {head[0]}"):
        open_bag(path)
    assert len(list(open_bag(path, colour=head[0]))) == 2


def test_without_its_own_camera_info_it_asks_for_intrinsics(tmp_path):
    path = record(tmp_path / "bag", frames(1, topics=(COLOUR, DEPTH, "/arm/aligned_depth_to_color/camera_info")))
    with pytest.raises(InputError, match="--intrinsics"):
        open_bag(path)
    assert astuple(next(iter(open_bag(path, intrinsics=astuple(FRAME.intrinsics)))).frame().intrinsics) == (
        99,
        98,
        60,
        50,
    )


def test_stamps_that_never_meet_are_named(tmp_path):
    with pytest.raises(InputError, match="4000 ms apart"):
        list(open_bag(record(tmp_path / "bag", [(INFO, 0), (COLOUR, 1), (DEPTH, 5)])))


SQLITE = rosbag2.StoragePlugin.SQLITE3
RECORDERS = {
    "mcap": record,
    "mcap, zstd chunks": partial(record, compression="STORAGE"),
    "mcap, zstd file": partial(record, compression="FILE"),
    "sqlite": partial(record, plugin=SQLITE),
    "sqlite, zstd messages": partial(record, plugin=SQLITE, compression="MESSAGE"),
    "ros1": record_ros1,
    "ros1, lz4": partial(record_ros1, compression="LZ4"),
    "ros1, bz2": partial(record_ros1, compression="BZ2"),
}


@pytest.mark.parametrize("zeros", [0, 30_000])
@pytest.mark.parametrize("kind", RECORDERS)
def test_a_recording_cut_off_by_a_power_loss_gives_its_whole_frames_and_says_so(tmp_path, kind, zeros):
    path = RECORDERS[kind](tmp_path / ("a #1.bag" if "ros1" in kind else "a"), [(INFO, 0), *frames(*range(11, 31))])
    assert seconds_in(whole := open_bag(path)) == list(range(11, 31)) and not whole.losses
    file = max(path.iterdir(), key=lambda each: each.stat().st_size) if path.is_dir() else path
    content = file.read_bytes()
    file.write_bytes(content[: len(content) * 6 // 10] + bytes(zeros))
    if path.is_dir():
        (path / "metadata.yaml").unlink()
    kept = seconds_in(cut := open_bag(path))
    assert is_bag(path) and kept == list(range(11, len(kept) + 11)) and 8 <= len(kept) <= 12
    assert "was cut off" in cut.losses[0]


@pytest.mark.parametrize("kind", ["mcap", "sqlite", "ros1, lz4"])
def test_any_damage_gives_frames_or_a_message(tmp_path, kind):
    path = RECORDERS[kind](tmp_path / ("a.bag" if "ros1" in kind else "a"), [(INFO, 0), *frames(1, 2, 3)])
    file = max(path.iterdir(), key=lambda each: each.stat().st_size) if path.is_dir() else path
    content, rng, outcomes = np.fromfile(file, np.uint8), np.random.default_rng(0), set()
    for _ in range(25):
        damaged = content[: int(len(content) * rng.random() ** 0.5)].copy()
        damaged[rng.integers(0, min(len(damaged), 6000), 4)] = rng.integers(0, 256, 4)
        damaged.tofile(file)
        outcomes.add("refused")
        with contextlib.suppress(InputError):
            outcomes.add(len(list(Source(path, Reading()))))
    assert outcomes - {"refused"} and outcomes <= {"refused", 0, 1, 2, 3}


def test_messages_still_in_sqlites_log_are_read(tmp_path):
    (file,) = record(tmp_path / "a", [(INFO, 0), *frames(1, 2)], SQLITE).glob("*.db3")
    with contextlib.closing(sqlite3.connect(file, isolation_level=None)) as database:
        late = database.execute("SELECT * FROM messages WHERE id > 3").fetchall()
        database.executescript("DELETE FROM messages WHERE id > 3; PRAGMA journal_mode=WAL")
        database.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", late)
        copy = shutil.copytree(tmp_path / "a", tmp_path / "as it was left")
    assert seconds_in(open_bag(copy)) == [1, 2]


def test_a_split_bag_is_read_in_order_and_a_missing_part_is_named(tmp_path):
    (folder := tmp_path / "run").mkdir()
    for part in (0, 2, 10):
        (file,) = record(tmp_path / str(part), [(INFO, 0), *frames(part + 1)]).glob("*.mcap")
        file.rename(folder / f"run_{part}.MCAP")
    (folder / "._run_0.MCAP").write_text("a Mac's")
    assert seconds_in(open_bag(folder)) == [1, 3, 11]
    listed = "relative_file_paths: [run_0.MCAP, run_1.MCAP, run_2.MCAP], message_count: 12"
    (folder / "metadata.yaml").write_text(f"rosbag2_bagfile_information: {{{listed}}}")
    assert open_bag(folder).losses == ["run_1.MCAP is missing.", "3 of its 12 messages were lost."]


def test_labels_find_their_frames_by_stamp_however_late_they_were_recorded(tmp_path):
    events = [(INFO, 0), *frames(*range(1, 31)), *frames(2, 30, topics=("/sim/labels", "/ftea/labels"))]
    samples = Source(record(tmp_path / "a", events), Reading(labelled=True))
    assert {each.stamp: each.truth.sum() for each in samples if each.truth is not None} == {2e9: 256, 30e9: 3840}
    two = record(tmp_path / "b", [*events, ("/sim/truth", 1)])
    with pytest.raises(InputError, match="--labels, from: /sim/labels, /sim/truth"):
        open_bag(two, labelled=True)
    assert len(list(open_bag(two))) == 30


def test_a_frame_without_its_ignore_mask_is_left_out(tmp_path):
    path = record(tmp_path / "a", [(INFO, 0), *frames(1, 2, 3), ("/body", 1), ("/body", 3)])
    source = Source(path, Reading(ignore="/body"))
    assert [each.frame.ignore.sum() for each in source] == [128, 384] and "/body has no mask" in source.unreadable[0]


def test_poses_come_from_tf_at_the_images_stamp_and_never_from_before(tmp_path):
    moving = [("/tf", ("base", "wrist", second, second, 2 * second)) for second in (0.75, 1.25)]
    path = record(tmp_path / "a", [(INFO, 0), *frames(1, 2), *moving, ("/tf_static", ("wrist", "camera", 0, 0.1))])
    (sample,) = source = Source(path, Reading(target_frame="base"))
    assert sample.frame.pose[:2, [0, 3]].ravel() == pytest.approx(
        [np.cos(2), 1 + 0.1 * np.cos(2), np.sin(2), 0.1 * np.sin(2)]
    )
    assert "from 'camera' to 'base' at 2.000 s: /tf does not have 'wrist'" in source.unreadable[0]
    assert not list(source := Source(path, Reading(target_frame="map"))) and "to 'map'" in source.unreadable[0]


def test_a_real_unaligned_bag_is_refused(shared):
    with pytest.raises(InputError, match=r"fx=390 and colour fx=613.*align_depth"):
        open_bag(shared / "data/bags/librealsense_single_depth_color_640x480.bag")


def test_real_bags_with_no_camera_info_are_refused_with_the_option_to_give(shared):
    for path in (paths := list(shared.glob("data/bags/ctu_*.bag"))):
        with pytest.raises(InputError, match=r"Give --(intrinsics|color|depth)"):
            open_bag(path)
    assert len(paths) == 3
