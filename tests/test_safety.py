"""Any input gives a finite result or a clear error. The sanitizer build runs these too.

TEXCORE_EXAMPLES sets how many seeded cases each function gets,
and TEXCORE_CALLS how many calls must leak nothing.
"""

import ctypes
import gc
import inspect
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.fitted import fitted
from tests.images import noise, texture
from texcore import maps, transforms
from texcore.descriptor._catalogue import CATALOGUE

EXAMPLES = int(os.environ.get("TEXCORE_EXAMPLES", "40"))
CALLS = int(os.environ.get("TEXCORE_CALLS", "60"))
SIDES = [0, 1, 2, 3, 5, 7, 8, 9, 12, 15, 16, 17, 23, 31, 32, 33, 51, 63, 64, 65, 89, 97, 127, 129, 131]
DTYPES = ["?", "u1", "i1", "u2", ">u2", "i2", "u4", "i8", "u8", "f2", "f4", ">f4", "f8"]
ABSURD = [-1, 10**9, 10**30, float("nan"), float("inf"), "many", (), [[1]], 1j]
SENSIBLE = [("seed", 10**9), ("step", 10**9), ("bias", -1), ("biases", -1)]
CHOICES = {
    "mapping": ["none", "u2", "ri", "riu2"],
    "sampling": ["square"],
    "variant": ["paper"],
    "method": ["binary", "differential"],
    "model": ["icm", "pcnn"],
    "borders": ["periodic"],
    "gain": ["energy"],
    "offsets": [[(0, 1000)], [(-7, 7), (30, -1)]],
    "frequencies": [(0.01, 0.5), (0.3, 0.5)],
    "sigmas": [0.25, (3, 100)],
    "sigma": [0, 0.3, 16],
    "step": [1, 7, 1000],
}
REQUIRED = {"gaussian_blur": {"sigma": 1.5}, "tiled": {"function": np.mean}}

FUNCTIONS = [
    *(f"features.{name}" for name in CATALOGUE),
    *(
        f"{module.__name__.partition('.')[2]}.{name}"
        for module in (maps, transforms)
        for name in module.__all__
        if "image" in inspect.signature(getattr(module, name)).parameters
    ),
]


@pytest.fixture(params=FUNCTIONS)
def function(request):
    module, name = request.param.split(".")
    if module == "features":
        return partial(fitted(name).function, **fitted(name).learned)
    return partial(getattr({"maps": maps, "transforms": transforms}[module], name), **REQUIRED.get(name, {}))


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def odd_image(rng):
    shape = (pick(rng, SIDES), pick(rng, SIDES), *pick(rng, [(), (), (), (1,), (2,), (3,), (3,), (4,)]))
    dtype = np.dtype(pick(rng, DTYPES))
    image = noise(shape, rng.integers(2**32))
    content = pick(rng, ["noise", "noise", "flat", "spike", "stripes", "extremes"])
    if content == "stripes":
        image[::2], image[1::2] = 0, 100
    image = (image // {"flat": 255, "spike": 254}.get(content, 1) * (content != "flat")).astype(dtype)
    if content == "extremes" and dtype.kind != "b":
        info = (np.finfo if dtype.kind == "f" else np.iinfo)(dtype)
        ends = [info.min, info.max, info.smallest_subnormal if dtype.kind == "f" else 1]
        image = np.array(ends, dtype)[rng.integers(3, size=shape)]
    return pick(rng, [image, image[::-1, ::-1], np.asfortranarray(image), image.repeat(2, axis=1)[:, ::2]])


def limits(function, name):
    """An option's least and greatest value, as its error message states them."""
    try:
        function(np.zeros((1, 1)), **{name: -(10**30)})
    except ValueError as error:
        if found := re.match(rf"{name}=.* use (\S+) to (\S+)$", str(error)):
            return [int(end) if end.isdecimal() else float(end) for end in found.groups()]
    return []


def odd_options(rng, function, shape):
    options = {}
    for name, parameter in inspect.signature(function).parameters.items():
        default = parameter.default
        if name == "mask" and rng.random() < 0.3:
            options[name] = rng.random(shape[:2]) < pick(rng, [0.02, 0.6, 0.999])
        elif name == "value_range" and rng.random() < 0.3:
            options[name] = pick(rng, [(0, 255), (-1e-3, 1e-3), (-1e30, 1e30)])
        elif name in CHOICES and rng.random() < 0.4:
            options[name] = pick(rng, CHOICES[name])
        elif isinstance(default, bool) and rng.random() < 0.3:
            options[name] = not default
        elif type(default) in (int, float) and rng.random() < 0.3:
            near = [0, 1, 2, 3, default - 1, default + 1, 2 * default + 1]
            options[name] = pick(rng, near + limits(function, name))
    return options


def is_finite(result):
    if isinstance(result, np.ndarray):
        return bool(np.isfinite(np.ma.filled(result, 0)).all())
    if isinstance(result, (list, tuple)):
        return all(map(is_finite, result))
    return all(map(is_finite, vars(result).values())) if hasattr(result, "__dict__") else True


def raised_on_purpose(error):
    """Whether texcore itself raised it, and not NumPy or a memoryview on the way."""
    frame = inspect.getinnerframes(error.__traceback__)[-1]
    return "texcore" in frame.filename and bool(frame.code_context) and "raise" in frame.code_context[0]


@pytest.mark.filterwarnings("ignore::UserWarning", "error::RuntimeWarning")
def test_odd_input(function):
    for seed in range(EXAMPLES):
        rng = np.random.default_rng(seed)
        image = odd_image(rng)
        options = odd_options(rng, function, image.shape)
        try:
            sound = is_finite(function(image, **options))
        except (ValueError, TypeError) as error:
            sound = raised_on_purpose(error)
            if not sound:
                raise
        assert sound, (seed, image.shape, image.dtype, options)


def test_absurd_options_are_refused_by_name(function):
    image = texture((128, 128))
    for name in sorted(inspect.signature(function).parameters.keys() - {"image", "progress"}):
        for value in ABSURD:
            if (name, value) in SENSIBLE:
                continue
            with pytest.raises((ValueError, TypeError), match=name):
                function(image, **{name: value})


@pytest.mark.parametrize("name", CATALOGUE)
def test_many_threads_at_once(name):
    describe, images = fitted(name), [noise((130, 140 + index), index) for index in range(8)]
    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(list(pool.map(describe, images)), [describe(image) for image in images])


class Usage(ctypes.Structure):
    _fields_ = [("counts", ctypes.c_size_t * 10)]


def held_memory(usage):
    """Bytes from malloc, which NumPy and the kernels use, and the number of Python's own blocks."""
    gc.collect()
    # The type cache holds on to attribute names.
    (sys._clear_internal_caches if sys.version_info >= (3, 13) else sys._clear_type_cache)()
    counts = usage().counts
    return np.array([counts[4] + counts[7], sys.getallocatedblocks()])  # mapped and heap bytes


@pytest.mark.skipif(sys.platform != "linux" or not hasattr(ctypes.CDLL(None), "mallinfo2"), reason="no glibc")
@pytest.mark.skipif("LD_PRELOAD" in os.environ, reason="a sanitizer brings its own allocator")
def test_calls_keep_no_memory_and_no_reference(function):
    image, growth = texture((90, 90)), []
    usage = ctypes.CFUNCTYPE(Usage)(("mallinfo2", ctypes.CDLL(None)))
    references = sys.getrefcount(image)
    # Caches fill once and other threads allocate now and then, but a leak shows in every round.
    for _ in range(4):
        before = held_memory(usage)
        for _ in range(CALLS // 4):
            function(image)
        growth.append(held_memory(usage) - before)
    assert sys.getrefcount(image) == references
    assert (np.min(growth, axis=0) < [4096, 10]).all(), growth


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.skipif("LD_PRELOAD" in os.environ, reason="a sanitizer brings its own allocator")
def test_a_failed_allocation_is_a_memory_error():
    script = """
import resource, texcore
from tests.fitted import fitted
from tests.images import noise
from texcore.descriptor._catalogue import CATALOGUE

texcore.set_num_threads(1)
image, work, failures = noise((600, 600)), [*map(fitted, CATALOGUE)], 0
expected = [describe(image) for describe in work]
# Leave holes in the heap for small blocks: NumPy itself crashes if it cannot get its 64 kB buffers.
blocks = [bytearray(200_000) for _ in range(80)]
del blocks[::2]
free, hard = resource.getrlimit(resource.RLIMIT_AS)
for describe, row in zip(work, expected):
    for spare in (2**18, 2**20, 2**21, 2**22, 2**23):
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + spare, hard))
        try:
            found = describe(image)
        except MemoryError:
            found, failures = row, failures + 1
        resource.setrlimit(resource.RLIMIT_AS, (free, hard))
        assert (found == row).all(), describe
print(failures)
"""
    # Large blocks then come straight from the system, and not from memory that earlier calls freed.
    environment = os.environ | {"MALLOC_MMAP_THRESHOLD_": "262144", "OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(
        [sys.executable, "-c", script],
        cwd=Path(__file__).parents[1],
        env=environment,
        stdout=subprocess.PIPE,
        check=True,
    )
    assert int(done.stdout) > len(CATALOGUE)
