"""The Python API on arrays of your own. Given a folder, it also saves them there for `ftea segment`.

python3 own_arrays.py [FOLDER]
"""

import sys
from pathlib import Path

import numpy as np

from ftea_ros import Frame, Intrinsics, Segmenter
from ftea_ros.outputs.folders import write_frame

# In place of a camera: two boxes on a table, from 0.8 m above.
rgb, depth = np.full((480, 640, 3), (150, 140, 120), np.uint8), np.full((480, 640), 800, np.uint16)
rgb[150:260, 180:300], depth[150:260, 180:300] = (200, 40, 30), 720
rgb[230:330, 380:450], depth[230:330, 380:450] = (30, 70, 190), 750

segmenter = Segmenter()
frame = Frame(rgb, depth, Intrinsics(fx=600, fy=600, cx=319.5, cy=239.5))  # RGB order; millimetres or float metres
result = segmenter.segment(frame)
segmenter.adapt()  # between frames, so that it follows your camera

for instance in result.instances:
    mask = result.labels == instance.id
    print(f"object {instance.id}: {mask.sum()} pixels, {instance.centroid[2]:.2f} m away")
for folder in sys.argv[1:]:
    write_frame(Path(folder), "boxes", frame, result.labels)
