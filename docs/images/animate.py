"""Draws the README's animation: python docs/images/animate.py"""

from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from ftea_ros import Segmenter
from ftea_ros.outputs.overlay import draw_overlay
from ftea_ros.synthetic.meshes import turn
from ftea_ros.synthetic.scenes import compose, photograph

FRAMES, SIZE = 16, (640, 240)

scene = compose(np.random.default_rng([7, 9]), (640, 480), "table", 8, close_ups=False)
segmenter, pictures = Segmenter(), []
for angle in 0.3 * np.sin(np.linspace(0, 2 * np.pi, FRAMES, endpoint=False)):
    around = turn(2, angle)
    camera = replace(scene.camera, rotation=around @ scene.camera.rotation, position=around @ scene.camera.position)
    frame, _ = photograph(np.random.default_rng(1), replace(scene, camera=camera))
    overlay = draw_overlay(frame.rgb, segmenter.segment(frame).labels)
    segmenter.adapt()
    pictures.append(Image.fromarray(np.hstack([frame.rgb, overlay])).resize(SIZE, Image.Resampling.BOX).quantize(128))
pictures[0].save(Path(__file__).with_name("masks.gif"), save_all=True, append_images=pictures[1:], duration=140, loop=0)
