"""Masks drawn over the colour image."""

from __future__ import annotations

import colorsys

import cv2
import numpy as np
from scipy import ndimage


def id_colour(id_: int) -> tuple[int, ...]:
    """One steady RGB colour for each id. Steps of the golden ratio keep neighbouring ids far apart in hue.

    Hues nearly repeat after 8, 13, 21, 34 and 55 ids, and there the saturation or the brightness differs.
    """
    hue, saturation, brightness = id_ * 0.618034 % 1, 1 - 0.25 * (id_ % 3), 1 - 0.25 * (id_ % 2)
    return tuple(round(255 * value) for value in colorsys.hsv_to_rgb(hue, saturation, brightness))


def draw_overlay(rgb: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """H x W x 3 RGB: each object tinted and outlined."""
    picture, thickness = rgb.copy(), max(1, round(rgb.shape[1] / 400))
    for id_, window in enumerate(ndimage.find_objects(labels), 1):
        if window:
            colour, mask = id_colour(id_), (labels[window] == id_).view(np.uint8)
            cv2.copyTo(cv2.transform(rgb[window], 0.5 * np.column_stack([np.eye(3), colour])), mask, picture[window])
            corner = window[1].start, window[0].start
            outlines, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE, offset=corner)
            cv2.drawContours(picture, outlines, -1, colour, thickness)
    return picture
