"""Pixels that the sensor or the file made, not the scene: hot and dead ones, stuck lines and no-data values.

Optics spread real light over several pixels, so glints and stars have graded flanks, and real dots come in
numbers. A pixel is an outlier only if it has neither excuse and lies far beyond all the pixels that do. The
rules ignore gain, offset and dtype, except for the list of no-data values.
"""

import math

import numpy as np

from texcore._core.arrays import Array, Bytes
from texcore._core.kernels import survey

NO_DATA: frozenset[float] = frozenset(
    {-999, -9999, -99999, -999999, -32767, -32768, 1 - 2**31, -(2**31), -(2**63)}
)
NO_DATA |= {
    float(kind(value)) for value in (-999.9, -999.99, -9999.9, -9999.99) for kind in (np.float32, float)
}
HUGE = 1e20  # no-data values of floats start here, with either sign

# A suspect lies this many widths beyond the bulk (10th to 90th percentile): 9 standard deviations in noise.
_FENCE = 3.0
_QUICK_FENCE = 2.5  # for the survey's rougher bulk
# An outlier lies beyond the real pixels by this many times their whole range. Where those are mere noise,
# the suspects may be the subject of the picture, so single pixels must lie further out.
_GAP, _GAP_ON_NOISE = 1.5, 5.0
_STEEPEST_PEAK = 10  # a real peak stands at most this many times as high as its highest neighbour
_PATCH_WIDTHS = 30  # this far beyond a texture's bulk, a flat patch of up to 5% of the pixels is a fault
_SAMPLE = 4096
_SHORTEST_LINE = 16
_NEIGHBOURS = np.array([(dy, dx) for dy in (-1, 0, 1) for dx in (-1, 0, 1) if dy or dx]).T


def may_have_outliers(plane: Array, mask: Bytes | None, origin: int) -> bool:
    """A quick test of a `Picture`'s plane that ordinary pictures fail. `origin` is the value stored as 0."""
    most_lines = _most_lines(plane.shape[0]) + _most_lines(plane.shape[1])
    low, high, bulk_low, bulk_high, n_stuck = survey.survey(plane, mask, most_lines + 1)
    reach = _QUICK_FENCE * (bulk_high - bulk_low)
    if low == high:
        return False
    if low + origin in NO_DATA or math.isnan(reach):
        return True
    bottom, top = bulk_low - reach, bulk_high + reach
    few_stuck = 0 < n_stuck <= most_lines
    if not few_stuck and bottom <= low and high <= top:
        return False
    if {bulk_low, bulk_high} <= {low, high} and _is_binary(plane, low, high):
        return False
    return (
        few_stuck
        or (high > top and _stands_apart(plane, high, top, low if low >= bottom else bulk_low))
        or (low < bottom and _stands_apart(plane, low, bottom, high if high <= top else bulk_high))
    )


def _is_binary(plane: Array, low: float, high: float) -> bool:
    return bool(sum(np.count_nonzero(plane == plane.dtype.type(end)) for end in (low, high)) == plane.size)


def _stands_apart(plane: Array, peak: float, fence: float, base: float) -> bool:
    """Whether an extreme beyond a fence may be an outlier. `base` is a real value on the other side.

    It is not if a real pixel comes near enough: one within the fence, or a flank of the peak.
    """
    near = base + (peak - base) / (1 + _GAP)
    y, x = divmod(int(plane.argmax() if peak > base else plane.argmin()), plane.shape[1])
    around = plane[max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2].ravel().tolist()
    # Two neighbours may be on the peak's line, and equal ones in its patch.
    if any(0 < gap <= abs(peak - near) for gap in sorted(abs(peak - value) for value in around)[3:]):
        return False
    if abs(peak - near) < abs(peak - fence):
        return True
    low, high = sorted((near, fence))
    if plane.dtype.kind == "u":  # so that NumPy compares integers
        low, high = math.ceil(low), math.floor(high)
    return not ((plane >= low) & (plane <= high)).any()


def remove(pixels: Array, inside: Array | None) -> tuple[Array, Array | None] | None:
    """A copy of a finite image with its outliers replaced, and where it has areas of no data, if anywhere.

    None if it has no outliers. Only pixels where the boolean `inside` is true are read.
    """
    cleaned, missing = pixels, None
    for channel in np.ndindex(pixels.shape[2:]):
        plane = np.ascontiguousarray(pixels[..., *channel])
        valid = np.ones(plane.shape, bool) if inside is None else inside.copy()
        with np.errstate(over="ignore", invalid="ignore"):
            no_data = _no_data(plane, valid)
            valid &= ~no_data
            outliers = _defects(plane, valid)
        valid &= ~outliers
        if _is_area(no_data, valid):
            missing = no_data if missing is None else missing | no_data
        else:
            outliers |= no_data
        if outliers.any():
            cleaned = pixels.copy() if cleaned is pixels else cleaned
            _replace(cleaned[..., *channel], outliers, valid)
    return None if cleaned is pixels and missing is None else (cleaned, missing)


def _most_lines(side: int) -> int:
    return max(2, side // 40)


def _sample(valid: Array) -> Array:
    """The flat indices of some valid pixels, from all rows and columns alike."""
    step = max(1, int(np.count_nonzero(valid)) // _SAMPLE)
    while math.gcd(step, valid.shape[1]) > 1:
        step += 1
    found = step * np.flatnonzero(valid.ravel()[::step])
    return found if len(found) else np.flatnonzero(valid)


def _bulk(values: Array) -> tuple[float, float]:
    tail = len(values) // 10
    ordered = np.sort(values)
    return float(ordered[tail]), float(ordered[-1 - tail])


def _no_data(plane: Array, valid: Array) -> Array:
    """Where the plane holds a customary no-data value that stands apart from the other values."""
    found = np.zeros(plane.shape, bool)
    values = plane[valid]
    for extreme in (np.min, np.min, np.max):  # a mosaic may mix two low ones
        end = extreme(values)
        if not (float(end) in NO_DATA or abs(float(end)) >= HUGE):
            continue
        others = values[values != end]
        if not len(others) or others.min() == others.max():
            break
        nearest, (low, high) = float(extreme(others)), _bulk(others[:: 1 + len(others) // _SAMPLE])
        least_gap = (high - low) / 2 if float(end) in NO_DATA else 1e6 * abs(nearest)
        if abs(nearest - float(end)) > least_gap:
            found |= valid & (plane == end)
            values = others
    return found


def _is_area(no_data: Array, valid: Array) -> bool:
    """Whether too much is missing to fill in: a tenth of the pixels, or a square of side 5."""
    count = np.count_nonzero(no_data)
    if 10 * count > np.count_nonzero(valid) or not count:
        return bool(count)
    for _ in range(4):
        no_data = no_data[1:] & no_data[:-1]
        no_data = no_data[:, 1:] & no_data[:, :-1]
    return bool(no_data.any())


def _defects(plane: Array, valid: Array) -> Array:
    """Where the plane has hot or dead pixels, or stuck lines."""
    found, n_valid = np.zeros(plane.shape, bool), int(np.count_nonzero(valid))
    if n_valid < 64:
        return found
    sample = _sample(valid)
    low, high = _bulk(plane.ravel()[sample])
    textured = _is_textured(plane, valid, sample, low, high)
    reach = np.float64(_FENCE * (high - low))
    sides = (plane < low - reach) & valid, (plane > high + reach) & valid
    ordinary = plane[valid & ~sides[0] & ~sides[1]]
    if not len(ordinary):  # rounding to float64 has merged the values
        return found
    lines = [_lines(plane, side, valid, textured) for side in sides]
    below = _real_height(plane, sides[0] & ~lines[0], low, high - low, n_valid, textured)
    above = _real_height(plane, sides[1] & ~lines[1], high, high - low, n_valid, textured)
    least, most = min(float(ordinary.min()), low - below), max(float(ordinary.max()), high + above)
    if least < most:
        for where, gap in (valid, _GAP if textured else _GAP_ON_NOISE), (lines[0] | lines[1], _GAP):
            margin = np.float64(gap * (most - least))
            found |= where & ((plane < least - margin) | (plane > most + margin))
        # Where hot pixels come in many strengths, the milder suspects with no excuse are among them.
        for side, on_lines in zip(sides, lines, strict=True):
            if len(np.unique(plane[found & side & ~on_lines])) > 8:
                found |= side & ((plane < np.float64(least)) | (plane > np.float64(most)))
    if textured:
        found |= _stuck_lines(plane, valid & ~found, high - low)
    return found


def _is_textured(plane: Array, valid: Array, sample: Array, low: float, high: float) -> bool:
    """Whether neighbours are more alike than distant pixels, as they are not in noise or on a flat ground."""

    def mean_gap(others: Array) -> float:
        pairs = np.stack([sample, others])[:, valid.ravel()[others]]
        first, second = plane.ravel()[pairs].astype(np.float64).clip(low, high)
        return float(np.abs(first - second).mean()) if len(first) else math.inf

    near = min(mean_gap((sample + step) % plane.size) for step in (1, plane.shape[1]))
    chance = 4 / math.sqrt(len(sample))  # about four standard errors
    return near < (1 - chance) * mean_gap(np.random.default_rng(0).permutation(sample))


def _lines(plane: Array, suspects: Array, valid: Array, textured: bool) -> Array:
    """The suspects in a few rows or columns that are stuck at one value, or lifted as a whole."""
    found = np.zeros(plane.shape, bool)
    if np.count_nonzero(suspects) < _SHORTEST_LINE:
        return found
    for turn in (np.asarray, np.transpose):
        values, marked, out = turn(plane), turn(suspects), turn(found)
        counts = marked.sum(axis=1)
        shares = counts / np.maximum(turn(valid).sum(axis=1), _SHORTEST_LINE)
        lines = np.flatnonzero(shares >= (0.25 if textured else 0.9))
        for line in lines if len(lines) <= _most_lines(len(values)) else ():
            along = np.sort(values[line, marked[line]])
            stuck = np.count_nonzero(along == along[len(along) // 2]) >= 0.9 * len(along)
            if stuck or (shares[line] >= 0.9 and np.count_nonzero(abs(lines - line) == 1) == 0):
                out[line] |= marked[line]
    return found


def _real_height(
    plane: Array, suspects: Array, edge: float, width: float, n_valid: int, textured: bool
) -> float:
    """How far beyond the bulk's `edge` those suspects reach that have flanks, or are too many for defects."""
    rows, columns = np.divmod(np.flatnonzero(suspects), plane.shape[1])
    if not len(rows):
        return 0.0
    heights = np.abs(plane[rows, columns].astype(np.float64) - edge)
    count, highest, graded = np.zeros(len(rows), int), np.zeros(len(rows)), np.zeros(len(rows), bool)
    for dy, dx in _NEIGHBOURS.T:
        at, joined = _step(suspects, rows + dy, columns + dx)
        neighbour = np.where(joined, np.abs(plane[at].astype(np.float64) - edge), 0)
        count += joined
        graded |= joined & (neighbour != heights)
        np.maximum(highest, neighbour, out=highest)
    lone = count < 2
    graded &= ~lone
    if 20 * np.count_nonzero(graded) < np.count_nonzero(lone):  # many hot pixels touch by chance
        lone, graded = lone | graded, np.zeros_like(graded)
    few = min(n_valid // 50, max(8, n_valid // 2000))
    most_lone = max(few, n_valid // 100) if textured else few
    most_in_patches = max(few, min(n_valid // 50, 25))
    flat = ~lone & ~graded
    n_flat = np.count_nonzero(flat)
    if textured and 20 * n_flat <= n_valid and count[flat].sum() > 6 * n_flat:  # compact, unlike a crack
        flat &= heights <= _PATCH_WIDTHS * width
    real = [
        np.minimum(heights, _STEEPEST_PEAK * highest)[graded],
        np.sort(heights[lone])[:-most_lone],
        np.sort(heights[flat])[:-most_in_patches],
    ]
    return float(np.concatenate(real).max(initial=0))


def _stuck_lines(plane: Array, valid: Array, bulk_width: float) -> Array:
    """Inner rows and columns, at most two wide, that cross a texture wholly at its lowest or highest value.

    In 8 bits a stuck line cannot lie far from the other values, but it still outweighs them in a filter.
    """
    found, values = np.zeros(plane.shape, bool), plane[valid]
    for end in (values.min(), values.max()):
        differs = valid & (plane != end)
        for turn in (np.asarray, np.transpose):
            counted, other = turn(valid), turn(differs)
            stuck: Array = np.asarray(~other.any(axis=1))
            stuck[stuck] = counted[stuck].sum(axis=1) >= _SHORTEST_LINE
            lines: list[int] = np.flatnonzero(stuck).tolist()
            for line in lines if len(lines) <= _most_lines(len(stuck)) else ():
                steps = [(line + step * (2 if line + step in lines else 1), step) for step in (-1, 1)]
                if all(_is_cliff(turn(plane), counted, float(end), *step, bulk_width / 2) for step in steps):
                    turn(found)[line] |= counted[line]
    return found


def _is_cliff(plane: Array, valid: Array, level: float, row: int, step: int, least: float) -> bool:
    """Whether `row` has many values, lies `least` from `level`, and is much more like the row a `step` on."""
    if not 0 <= row + step < len(plane) or not 0 <= row < len(plane):
        return False
    near, far = plane[[row, row + step]][:, valid[row] & valid[row + step]].astype(np.float64)
    return len(np.unique(near)) > 3 and abs(near - level).mean() > max(least, 1.5 * abs(near - far).mean())


def _step(wanted: Array, rows: Array, columns: Array) -> tuple[tuple[Array, Array], Array]:
    """Positions clipped to the image, and which of them lay inside it and on a `wanted` pixel."""
    at = rows.clip(0, wanted.shape[0] - 1), columns.clip(0, wanted.shape[1] - 1)
    return at, wanted[at] & (at[0] == rows) & (at[1] == columns)


def _replace(plane: Array, outliers: Array, valid: Array) -> None:
    """Give each outlier the median of its valid neighbours, working inwards. Updates `plane` and `valid`."""
    rows, columns = np.divmod(np.flatnonzero(outliers), plane.shape[1])
    for _ in range(3):
        at, known = _step(valid, rows[:, None] + _NEIGHBOURS[0], columns[:, None] + _NEIGHBOURS[1])
        values, count = plane[at], known.sum(axis=1)
        ordered = np.sort(np.where(known, values, values.max()), axis=1)
        ready = count > 0
        plane[rows[ready], columns[ready]] = ordered[ready, count[ready] // 2]
        valid[rows[ready], columns[ready]] = True
        rows, columns = rows[~ready], columns[~ready]
        if not len(rows):
            return
    others = np.sort(plane.flat[_sample(valid)])  # a mask has cut these off from all neighbours
    plane[rows, columns] = others[len(others) // 2]
