"""python peer.py JOB: evaluates each task's expression, and writes its shape and then its f64 values.

An expression sees the image as `raw`, the same in f64 as `a`, and the task's `border` and `fill`.
"""

import json
import sys

import cv2
import numpy
from PIL import Image, ImageOps
from scipy import ndimage, signal

DTYPES = {"u8": numpy.uint8, "u16": numpy.uint16, "f32": numpy.float32, "f64": numpy.float64}
PADS = {"reflect": "symmetric", "mirror": "reflect", "nearest": "edge", "wrap": "wrap"}


def planes(function, a):
    """Applies a function to each channel."""
    if a.ndim == 2:
        return function(a)
    return numpy.stack([function(a[..., c].copy()) for c in range(a.shape[2])], 2)


def slopes(a, border):
    """Sobel's differences, across and down."""
    return [planes(lambda p: ndimage.sobel(p, axis, mode=border), a) for axis in (1, 0)]


def padded(function, a, radius, border, fill):
    """Gives a border to a function that lacks it."""
    widths = [(radius, radius), (radius, radius), (0, 0)][: a.ndim]
    how = {"mode": PADS[border]} if border in PADS else {"constant_values": fill}
    return function(numpy.pad(a, widths, **how))[radius:-radius, radius:-radius]


def main():
    cv2.setNumThreads(1)
    with open(sys.argv[1], encoding="utf-8") as file:
        tasks = json.load(file)
    for task in tasks:
        scope = {**globals(), **task}
        if "shape" in task:
            raw = numpy.fromfile(task["path"], DTYPES[task["dtype"]]).reshape(task["shape"])
            scope.update(raw=raw, a=raw.astype(numpy.float64))
        answer = numpy.atleast_1d(numpy.asarray(eval(task["code"], scope), numpy.float64))
        sys.stdout.buffer.write(json.dumps(answer.shape).encode() + b"\n" + answer.tobytes())
        sys.stdout.buffer.flush()


main()
