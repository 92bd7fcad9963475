"""Time texcore alone over sizes, dtypes, layouts, masks and textures, and list the worst outliers.

    python -m bench.sweep [NAME...] [--largest 2048x2048]

Figures are nanoseconds of CPU time a pixel a channel, on one thread. A dash marks input that is refused.
"""

import argparse
import math
import warnings
from functools import partial

import numpy as np

import texcore
from bench.calls import NAMES, call
from bench.timing import least_seconds
from tests.images import disc, noise, texture
from texcore.descriptor._catalogue import CATALOGUE

USUAL = (509, 521)  # both prime
SHAPES = [(32, 32), (64, 64), (200, 200), (331, 275), (97, 4001), (4001, 97), (1024, 1024), (2048, 2048)]
SHAPES += [(4000, 3000), (8000, 6000)]
# These show the fixed cost of a call, which would fill the list of outliers.
PATCHES = ("32x32", "64x64")


def sizes(largest):
    for shape in SHAPES:
        if math.prod(shape) <= largest:
            yield "x".join(map(str, shape)), texture(shape), None


def kinds():
    """Pictures of the usual shape, each different from the first in one way."""
    image, colour = texture(USUAL), texture((*USUAL, 3))
    yield "usual", image, None
    yield "uint16", image.astype(np.uint16) * 257, None
    yield "int16", image.astype(np.int16) * 8 - 1024, None
    yield "float32", (image / 255).astype(np.float32), None
    yield "float64", image / 255, None
    yield "RGB", colour, None
    yield "RGB float64", colour / 255, None
    yield "BGR view", colour[..., ::-1], None
    yield "strided", colour[..., 1], None
    yield "transposed", np.asfortranarray(image), None
    yield "disc mask", image, disc(USUAL)
    yield "holed mask", image, np.random.default_rng(0).random(USUAL) > 1e-4
    yield "brick", texture(USUAL, "brick"), None
    yield "noise", noise(USUAL), None
    yield "flat", np.full(USUAL, 100, np.uint8), None
    yield "half flat", image * disc(USUAL), None


def pace(name, image, mask, seconds):
    if mask is not None and name in CATALOGUE and not CATALOGUE[name].takes_mask:
        return None
    work = partial(call(name), image) if mask is None else partial(call(name), image, mask=mask)
    try:
        if image.size < 10**6:
            work()  # imports, and builds tables
        return 1e9 * least_seconds(work, seconds) / image.size
    except ValueError as error:
        if "too small" not in str(error):
            raise
        return None


def table(names, cases, seconds):
    """Print and return the paces, as {case: {name: pace}}."""
    paces = {case: {name: pace(name, image, mask, seconds) for name in names} for case, image, mask in cases}
    print(f"\n| | {' | '.join(paces)} |\n|---|{'--:|' * len(paces)}")
    for name in names:
        cells = ("-" if found[name] is None else f"{found[name]:.3g}" for found in paces.values())
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
    return paces


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", default=NAMES, help="catalogue entries, or maps.NAME")
    parser.add_argument("--largest", default="8000x6000", help="leave out images with more pixels")
    parser.add_argument("--seconds", type=float, default=0.05, help="time spent on each figure")
    parser.add_argument("--worst", type=int, default=25, help="how many outliers to list")
    given = parser.parse_args()
    texcore.set_num_threads(1)
    warnings.filterwarnings("ignore", "affine_regions found no region")

    paces = table(given.names, kinds(), given.seconds)
    paces |= table(given.names, sizes(math.prod(map(int, given.largest.split("x")))), given.seconds)
    outliers = [
        (found[name] / paces["usual"][name], name, case)
        for case, found in paces.items()
        for name in given.names
        if found[name] and case not in PATCHES
    ]
    print(f"\n| Times the pace on {USUAL[0]}x{USUAL[1]} uint8 | Call | Input |\n|--:|---|---|")
    for factor, name, case in sorted(outliers, reverse=True)[: given.worst]:
        print(f"| {factor:.1f} | {name} | {case} |")


if __name__ == "__main__":
    main()
