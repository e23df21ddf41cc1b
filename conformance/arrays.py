"""NumPy's answers to the cases of operations.lua.

Each line of the input is a task. Its arrays are .npy files, and so are its answers, whose number is
the reply. The functions here say in NumPy what it has no single call for.
"""

import json
import os
import sys
import warnings

import numpy

PADS = {"reflect": "symmetric", "mirror": "reflect", "nearest": "edge"}
WIDE = {"b": numpy.int64, "i": numpy.int64, "u": numpy.uint64, "f": numpy.longdouble}


def scan(join, start, a, axis, exclusive, heads):
    """By doubling, in which NumPy's own functions join the elements, with more bits than parlua."""
    dtype = a.dtype if a.dtype.kind == "f" else WIDE[a.dtype.kind]
    heads = numpy.zeros(a.shape, bool) if heads is None else heads
    if axis is None:
        a, heads, axis = a.ravel(), heads.ravel(), 0
    lines, heads = numpy.moveaxis(a, axis, 0).astype(WIDE[a.dtype.kind]), numpy.moveaxis(heads, axis, 0)
    if not heads.any():
        lines = join.accumulate(lines)
    ended, reach = heads.copy(), 1
    while heads.any() and reach < len(lines):
        lines[reach:] = numpy.where(ended[reach:], lines[reach:], join(lines[:-reach], lines[reach:]))
        ended[reach:], reach = ended[reach:] | ended[:-reach], 2 * reach
    lines = join(lines, lines.dtype.type(start))
    if exclusive:
        lines = numpy.roll(lines, 1, 0)
        lines[:1] = lines[heads] = start
    return numpy.moveaxis(lines, 0, axis).astype(dtype)


def ordered(a, axis, falls):
    """The stable sort and its order. NaN is last either way."""
    order = (a if not falls else -a if a.dtype.kind == "f" else ~a).argsort(axis, kind="stable")
    return numpy.take_along_axis(a, order, axis), order + 1


def quantile(a, q, axes, keeps):
    dtype = numpy.float32 if a.dtype == numpy.float32 else numpy.float64
    if a.size == 0:
        return numpy.full(numpy.shape(q) + a.sum(axes, keepdims=keeps).shape, numpy.nan, dtype)
    return numpy.quantile(a.astype(numpy.float64), q, axes, keepdims=keeps).astype(dtype)


def assigned(a, key, values):
    """NumPy keeps the last of an index's values only if it meets them in row-major order."""
    key = key if isinstance(key, tuple) else (key,)
    key = tuple(x.copy() if isinstance(x, numpy.ndarray) else x for x in key)
    a[key] = numpy.broadcast_to(values, a[key].shape).copy()
    return a


def added(a, indices, values):
    """Integers gather in 64 bits, and then saturate."""
    sums = a.astype(numpy.int64 if a.dtype.kind != "f" else numpy.longdouble)
    numpy.add.at(sums, indices, numpy.broadcast_to(values, a[indices].shape).astype(sums.dtype))
    if a.dtype.kind != "f" and a.itemsize < 8:
        sums = sums.clip(numpy.iinfo(a.dtype).min, numpy.iinfo(a.dtype).max)
    return sums.astype(a.dtype)


def product(a, b):
    """Masks and integers under 32 bits give i32."""
    dtype = numpy.result_type(a, b)
    dtype = numpy.dtype(numpy.int32) if dtype.itemsize < 4 else dtype
    wide = numpy.float64 if dtype.kind == "f" else dtype
    return numpy.asarray(a.astype(wide) @ b.astype(wide)).astype(dtype)


def save(path, answer, form):
    """`form` picks the layout, the byte order and the version."""
    answer = numpy.asarray(answer, order="CF"[form % 2])
    answer = answer.astype(answer.dtype.newbyteorder("<>"[form // 2 % 2]))
    with open(path, "wb") as file:
        numpy.lib.format.write_array(file, answer, (form % 3 + 1, 0))


def main():
    warnings.simplefilter("ignore")  # of NaN and overflow, which are meant
    for line in sys.stdin:
        task = json.loads(line)
        scope = {**globals(), **dict(task["values"])}
        for name, path in dict(task["arrays"]).items():
            scope[name] = numpy.load(path)
            os.remove(path)
        answers = eval(task["code"], scope)
        answers = answers if isinstance(answers, tuple) else (answers,)
        for i, answer in enumerate(answers):
            save(f"{task['answers']}-{i + 1}.npy", answer, task["form"])
        print(len(answers), flush=True)


main()
