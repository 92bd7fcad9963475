from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from scipy.spatial.distance import cdist

from tests.images import disc, noise, texture
from tests.reference import textons as reference
from tests.reference import vlfeat
from texcore._algorithms.blur import gaussian_taps
from texcore._core.kernels import harris
from texcore.transforms import affine_regions, harris_affine


def rotation(degrees):
    angle = np.radians(degrees)
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


def scales(frames):
    return np.sqrt(np.abs(np.linalg.det(frames))) / 3


def overlap_errors(centres, frames, other_centres, other_frames):
    """For each region, 1 − intersection / union with the best of the others, by counting points."""
    grid = np.mgrid[-1:1:21j, -1:1:21j].reshape(2, -1)
    points = grid[:, (grid**2).sum(axis=0) <= 1]
    inverses, areas = np.linalg.inv(other_frames), scales(other_frames) ** 2
    errors = np.ones(len(centres))
    for index, (centre, frame) in enumerate(zip(centres, frames, strict=True)):
        area = scales(frame) ** 2
        near = np.linalg.norm(other_centres - centre, axis=1) < 3 * np.sqrt(area)
        mapped = inverses[near] @ (frame @ points + (centre - other_centres[near])[..., None])
        shared = area * ((mapped**2).sum(axis=1) <= 1).mean(axis=1)
        errors[index] = 1 - (shared / (area + areas[near] - shared)).max(initial=0)
    return errors


@cache
def large_regions():
    """Regions of gravel that are far from the border, and large enough for interpolation not to matter."""
    plane = texture((448, 448)).astype(float)
    centres, frames, descriptors = affine_regions(plane)
    axes = np.linalg.svd(frames, compute_uv=False) / 3
    chosen = np.flatnonzero((axes[:, 1] > 3) & (np.abs(centres - 224).max(axis=1) + 9 * axes[:, 0] < 224))
    assert len(chosen) >= 60
    return plane, [(centres[index], frames[index], descriptors[index]) for index in chosen[:60]]


@pytest.mark.parametrize("shape", [(16, 16), (65, 37), (150, 70)])
def test_cornerness_matches_the_definition(shape):
    plane, taps = (texture(shape) / 255).astype(np.float32), gaussian_taps(1.5)
    found, marks = np.empty_like(plane), np.zeros(shape, np.uint8)
    harris.cornerness(
        plane, taps, np.empty((2, harris.scratch_length(shape[1], len(taps) - 1)), np.float32), found
    )
    expected = reference.cornerness(plane.astype(float), 1.5)
    assert_allclose(found, expected, atol=1e-5 * expected.max())
    harris.mark_peaks(found, 1e-5, marks, 2)
    peaks = (found == ndimage.maximum_filter(found, 3)) & (found > 1e-5)
    assert_array_equal(marks, np.pad(peaks[1:-1, 1:-1], 1))


@pytest.mark.parametrize(("long", "short", "degrees"), [(4, 4, 0), (6, 3, 30), (12, 4, 115), (11, 8, 70)])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_gaussian_blob_gives_its_own_ellipse(long, short, degrees, sign):
    shape, centre = rotation(degrees) @ np.diag([long, short]) @ rotation(-degrees), np.array([79.7, 80.4])
    offsets = np.tensordot(np.linalg.inv(shape), np.indices((160, 160)) - centre[:, None, None], 1)
    centres, frames, _ = affine_regions(sign * np.exp(-(offsets**2).sum(axis=0) / 2), upright=True)
    best = np.linalg.norm(centres - centre, axis=1).argmin()
    # The cornerness of a blob peaks a little off its centre, at scales below the blob's own.
    assert np.linalg.norm(np.linalg.solve(shape, centres[best] - centre)) < 0.35
    assert_allclose(np.linalg.inv(3 * shape) @ frames[best], np.eye(2), atol=0.12)


def test_regions_are_isotropic_laplacian_peaks_in_their_own_frame():
    plane, regions = large_regions()
    isotropies, peaks = [], []
    sigmas = 4 * 2.0 ** np.linspace(-1, 1, 9)
    for centre, frame, _ in regions:
        patch = reference.normalised_patch(plane, centre, frame, 4, 32)
        a, b, c = (part[32, 32] for part in reference.second_moments(patch, 4 / np.sqrt(2), 4))
        low, high = np.linalg.eigvalsh([[a, b], [b, c]])
        isotropies.append(np.sqrt(low / high))
        peaks.append(
            sigmas[np.argmax([abs(s**2 * ndimage.gaussian_laplace(patch, s)[32, 32]) for s in sigmas])]
        )
    assert np.median(isotropies) > 0.93
    assert np.mean(np.abs(np.log2(np.array(peaks) / 4)) < 0.3) > 0.8


def test_descriptors_are_sift_of_the_normalised_patch():
    plane, regions = large_regions()
    errors = []
    for centre, frame, descriptor in regions:
        patch = reference.normalised_patch(plane, centre, frame, 4, 46)
        patch = ndimage.gaussian_filter(
            patch, 4 * np.sqrt(1 + 1 / 6)
        )  # one scale, and the turn's interpolation
        errors.append(np.linalg.norm(reference.sift(patch[16:-16:4, 16:-16:4]) - descriptor))
    assert np.median(errors) < 0.06  # unrelated descriptors are about 0.9 apart
    assert max(errors) < 0.2


# Each warp, and the least share of regions that must repeat under it.
WARPS = {
    "turned": (rotation(37), 0.7),
    "zoomed": (1.6 * rotation(10), 0.6),
    "tilted": (rotation(50) @ np.diag([1.6, 0.9]) @ rotation(-20), 0.35),
}


def two_views(name, matrix):
    image, inverse = texture((400, 400), name).astype(float), np.linalg.inv(matrix)
    return image, ndimage.affine_transform(image, inverse, 200 - inverse @ [200, 200], mode="reflect")


def carried_over(centres, frames, matrix):
    """Which regions both views can show, and where the warp takes them."""
    shown = (np.linalg.norm(centres - 200, axis=1) < 90) & (scales(frames) > 2)
    return shown, (centres[shown] - 200) @ matrix.T + 200, matrix @ frames[shown]


def repeatability(first, second, matrix):
    _, centres, frames = carried_over(*first[:2], matrix)
    return np.mean(overlap_errors(centres, frames, *second[:2]) < 0.3)


def vlfeat_regions(image):
    rows = vlfeat.harris_affine(image, first_octave=0)
    return rows[:, 1::-1], 3 * rows[:, :1:-1].reshape(-1, 2, 2)


@pytest.mark.parametrize("name", ["gravel", "grass"])
@pytest.mark.parametrize("warp", WARPS)
def test_regions_repeat_under_a_known_affine_warp(name, warp):
    matrix, least = WARPS[warp]
    first, second = map(affine_regions, two_views(name, matrix))
    shown, centres, frames = carried_over(first.centres, first.frames, matrix)
    matches = cdist(first.descriptors[shown], second.descriptors).argmin(axis=1)
    matched = np.mean(np.linalg.norm(second.centres[matches] - centres, axis=1) < 1.5 * scales(frames))
    repeated = repeatability(first, second, matrix)
    print(f"{name}, {warp}: of {shown.sum()} regions, {repeated:.0%} repeat and {matched:.0%} match")
    assert min(repeated, matched) > least
    assert repeatability(first, second, -matrix) < 0.05  # chance, from the wrong warp


def test_circles_would_not_repeat_under_a_tilt():
    matrix, _ = WARPS["tilted"]
    views = map(affine_regions, two_views("gravel", matrix))
    circles = [(centres, 3 * scales(frames)[:, None, None] * np.eye(2)) for centres, frames, _ in views]
    assert repeatability(*circles, matrix) < 0.05


def test_finds_vlfeats_corners_and_repeats_as_well():
    # The shapes themselves differ by design: VLFeat's window for μ is wider.
    matrix, _ = WARPS["tilted"]
    views = two_views("gravel", matrix)
    theirs, ours = [vlfeat_regions(view) for view in views], [affine_regions(view) for view in views]
    centres, frames = theirs[0]
    assert np.mean(cdist(centres, ours[0].centres).min(axis=1) < 0.5 * scales(frames)) > 0.7
    assert repeatability(*ours, matrix) > repeatability(*theirs, matrix) - 0.05 > 0.3


def test_detection_alone_gives_the_upright_regions():
    image = texture((100, 128))
    found, described = harris_affine(image), affine_regions(image, upright=True)
    assert_array_equal(found.centres, described.centres)
    assert_allclose(found.frames, described.frames, atol=1e-5)
    assert_allclose(found.frames, found.frames.transpose(0, 2, 1), atol=1e-12)


def test_no_region_repeats_another():
    centres, frames, _ = affine_regions(texture((128, 128)), upright=True)
    for index in range(len(centres)):
        others = np.arange(len(centres)) != index
        assert overlap_errors(centres[[index]], frames[[index]], centres[others], frames[others]) > 0.1


def test_regions_lie_inside_the_image_and_the_mask():
    image, mask = texture((150, 170)), disc((150, 170))
    circle = np.array([rotation(degrees)[0] for degrees in range(0, 360, 15)]).T
    for allowed in (np.ones_like(mask), mask):
        centres, frames, descriptors = affine_regions(image, mask=allowed)
        rows, columns = np.rint(frames @ circle + centres[..., None]).astype(int).transpose(1, 0, 2)
        assert len(centres) > 200
        assert min(rows.min(), columns.min()) >= 0
        assert allowed[rows, columns].all()
    assert_array_equal(
        affine_regions(np.where(mask, image, noise(mask.shape)), mask=mask).descriptors, descriptors
    )


def test_a_higher_threshold_keeps_fewer():
    image = texture((128, 128))
    assert 0 < len(affine_regions(image, threshold=2e-2).centres) < len(affine_regions(image).centres) / 2


@pytest.mark.parametrize("image", [np.full((64, 64), 7), np.tile(np.arange(64) // 8 % 2, (64, 1))])
def test_flat_images_and_stripes_have_no_regions(image):
    assert [part.shape for part in affine_regions(image)] == [(0, 2), (0, 2, 2), (0, 128)]
