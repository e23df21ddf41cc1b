"""python worker.py JOB: times one library on the job's tasks, and prints a line of JSON for each.

worker.lua and c/measure.h make inputs, time and digest in the same way.
"""

import functools
import importlib
import json
import os
import sys
import time

import numpy

DTYPES = {"i": "int", "u": "uint", "f": "float"}


class Library:
    """NumPy, and what the others share with it."""

    reports = True

    def __init__(self, module, device):
        self.xp = self.arrays = importlib.import_module(module)
        self.names = {}  # what a case's code may use beside xp and numpy

    def compile(self, peer, run):
        return run

    def sync(self, result):
        pass

    def agree(self, seconds):
        return seconds

    def arange(self, start, stop):
        return self.arrays.arange(stop - start, dtype=self.arrays.int64) + start

    def astype(self, x, dtype):
        return x.astype(dtype)

    def values(self, start, stop, seed, dtype):
        x = (self.arange(start, stop) * 2654435761 + seed * 1013904223) & 0xFFFFFFFF
        x = ((x ^ (x >> 15)) * 739982445) & 0xFFFFFFFF
        native = getattr(self.arrays, DTYPES[dtype[0]] + dtype[1:])
        if dtype[0] == "f":
            return self.astype(x >> 8, native) * 2.0**-24
        return self.astype(x >> 24, native)

    @functools.cache
    def make_input(self, size, seed, dtype):
        if self.arrays is not numpy:
            return self.values(0, size, seed, dtype)
        piece = 1 << 13  # NumPy is much faster on what fits the cache
        starts = range(0, size, piece)
        return numpy.concatenate([self.values(s, min(s + piece, size), seed, dtype) for s in starts])


class OnNumPy(Library):
    """A library that works on NumPy's arrays."""

    def __init__(self, module, device):
        super().__init__(module, device)
        self.arrays = numpy
        self.names[module.split(".")[-1]] = self.xp


class Numba(OnNumPy):
    def __init__(self, module, device):
        os.environ["NUMBA_ENABLE_CUDASIM"] = "1"  # it is only run on the CPU
        super().__init__(module, device)


class SciPy(OnNumPy):
    def __init__(self, module, device):
        super().__init__("scipy.ndimage", device)
        self.xp = numpy  # so that it runs the same code as CuPy


class MPI4Py(OnNumPy):
    def __init__(self, module, device):
        super().__init__(module, device)
        self.reports = self.xp.COMM_WORLD.rank == 0

    def agree(self, seconds):
        return self.xp.COMM_WORLD.allreduce(seconds, self.xp.MAX)


class CuPy(Library):
    def __init__(self, module, device):
        super().__init__(module, device)
        self.names["ndimage"] = importlib.import_module("cupyx.scipy.ndimage")

    def compile(self, peer, run):
        return self.xp.fuse()(run) if peer == "cupy.fuse" else run

    def sync(self, result):
        self.xp.cuda.runtime.deviceSynchronize()


class PyTorch(Library):
    def __init__(self, module, device):
        # A pool of compilers would still be starting while the first kernels are timed.
        os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
        super().__init__(module, device)
        self.device = device

    def compile(self, peer, run):
        return self.xp.compile(run, dynamic=False) if peer == "torch.compile" else run

    def sync(self, result):
        if self.device == "cuda":
            self.xp.cuda.synchronize()

    def arange(self, start, stop):
        return self.xp.arange(start, stop, dtype=self.xp.int64, device=self.device)

    def astype(self, x, dtype):
        return x.to(dtype)


class JAX(Library):
    def __init__(self, module, device):
        os.environ.update(JAX_PLATFORMS=device, JAX_ENABLE_X64="1")
        super().__init__(module, device)
        self.jax = importlib.import_module("jax")
        self.values = self.jax.jit(self.values, static_argnums=(0, 1, 2, 3))

    def compile(self, peer, run):
        return self.jax.jit(run)

    def sync(self, result):
        self.jax.block_until_ready(result)


LIBRARIES = {
    "numba": Numba,
    "scipy": SciPy,
    "cv2": OnNumPy,
    "PIL.Image": OnNumPy,
    "mpi4py.MPI": MPI4Py,
    "cupy": CuPy,
    "torch": PyTorch,
    "jax.numpy": JAX,
}


def define(library, task):
    """The task's code is an expression, or statements that define `run`."""
    code = task["code"]
    try:
        compile(code, "case", "eval")
        code = f"def run({', '.join(i['name'] for i in task['inputs'])}):\n    return {code}"
    except SyntaxError:
        pass
    scope = {"__name__": __name__, "xp": library.xp, "numpy": numpy, **library.names}
    exec(code, scope)
    return library.compile(task["peer"], scope["run"])


def time_batch(library, run, inputs, to_host, calls):
    start = time.perf_counter()
    if to_host:
        for _ in range(calls):
            result = run(*inputs).item()
    else:
        for _ in range(calls):
            result = run(*inputs)
    library.sync(result)
    return library.agree(time.perf_counter() - start)


def measure(batch, *work):
    calls, times, spent = 1, [], 0
    while len(times) < 3 or (len(times) < 9 and spent < 20 * batch):
        seconds = time_batch(*work, calls)
        times.append(seconds / calls)
        spent += seconds
        if seconds < batch:
            calls, times, spent = calls * 2, [], 0
    return sorted(times)[len(times) // 2]


def digest(library, result):
    if getattr(result, "ndim", 0) == 0:
        return [float(result)]
    flat = result.reshape(-1)
    size = flat.shape[0]
    samples = [float(flat[k * 2654435761 % size]) for k in range(1, 17)]
    return [size, float(flat.sum(dtype=library.arrays.float64)), *samples]


def perform(library, task, batch):
    inputs = [
        library.make_input(i["size"], seed, i["dtype"]).reshape(tuple(i["shape"]))
        for seed, i in enumerate(task["inputs"], 1)
    ]
    run = define(library, task)
    start = time.perf_counter()
    result = run(*inputs)
    first = time.perf_counter() - start
    if first > 20:  # no warm-up explains that, and more calls would take minutes
        return {"digest": digest(library, result), "seconds": first}
    # parlua's whole reductions give a Lua number, so a peer's must reach the host too.
    to_host = getattr(result, "ndim", None) == 0 and not isinstance(result, numpy.generic)
    seconds = measure(batch, library, run, inputs, to_host)
    return {"digest": digest(library, result), "seconds": seconds}


def main():
    with open(sys.argv[1], encoding="utf-8") as file:
        job = json.load(file)
    library = LIBRARIES.get(job["module"], Library)(job["module"], job["device"])
    for index, task in enumerate(job["tasks"], 1):
        try:
            outcome = perform(library, task, job["batch"])
            line = json.dumps({"task": index, **outcome}, allow_nan=False)
        except Exception as error:
            line = json.dumps({"task": index, "error": f"{type(error).__name__}: {error}"})
        if library.reports:
            print(line, flush=True)


main()
