"""Procedural production lines: many pictures of one kind of part, some of them with defects."""

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
import surfaces
from camera import _lit
from defects import KINDS, blur, field, mark, stark_mark
from numpy.random import Generator, default_rng
from numpy.typing import NDArray
from surfaces import Plane, log_uniform, standardised

SHAPES = ("dark line", "bright line", "dark spot", "bright spot", "area")
SIDE = surfaces.SIDE // 2
ROWS, COLUMNS = np.mgrid[:SIDE, :SIDE].astype(np.float32)


class Twin:
    """A generator whose single numbers repeat for one seed, as a design does, and whose arrays are new."""

    def __init__(self, seed: int, fresh: Generator) -> None:
        self.design, self.fresh = default_rng(seed), fresh

    def __getattr__(self, name: str) -> Any:
        def draw(*arguments: Any, **options: Any) -> Any:
            place = {"random": 0, "standard_normal": 0, "choice": 1}.get(name, 2)
            many = "size" in options or len(arguments) > place
            return getattr(self.fresh if many else self.design, name)(*arguments, **options)

        return draw


def _sheet(rng: Any) -> Plane:
    """The log reflectance of a large piece of material."""
    shape, kind = (surfaces.SIDE,) * 2, rng.random()
    if kind < 0.3:
        return standardised(np.log(_lit(rng, surfaces.random_surface(rng)) + 0.02))
    sheet = field(rng, shape, log_uniform(rng, 1, 3), log_uniform(rng, 0.6, 1.6)) * log_uniform(rng, 0.2, 1)
    if kind < 0.5:
        sheet += 2.5 * standardised(blur(surfaces.weave(rng, log_uniform(rng, 1.3, 10))[0], 0.5))
    elif kind < 0.6:
        pattern = (surfaces.cells, surfaces.stripes)[rng.integers(2)]
        sheet += 2 * standardised(pattern(rng, log_uniform(rng, 3, 20))[0])
    if rng.random() < 0.45:  # brushing or grinding
        streaks = field(rng, shape, log_uniform(rng, 1, 5), log_uniform(rng, 6, 100))
        streaks += rng.uniform(-0.4, 0.4) * streaks**2
        sheet += streaks * log_uniform(rng, 0.2, 2) * np.exp(rng.uniform(0, 0.7) * field(rng, shape, 40, 4))
    for _ in range(rng.integers(4)):
        layer = field(rng, shape, log_uniform(rng, 2, 25), log_uniform(rng, 0.6, 1.6))
        if rng.random() < 0.5:  # specks
            layer = np.maximum(layer - rng.uniform(0.3, 2), 0) * (-3 if rng.random() < 0.65 else 3)
        sheet += layer * log_uniform(rng, 0.1, 0.8)
    return standardised(sheet)


def _frame(rng: Any, image: Plane) -> tuple[Plane, Plane]:
    """Add what belongs in every picture: bevels, bars and backgrounds. Also gives where the surface shows."""
    shown = np.ones_like(image)
    for _ in range(rng.choice([0, 0, 1, 1, 2, 3, 4])):
        across = (COLUMNS, ROWS, SIDE - 1 - COLUMNS, SIDE - 1 - ROWS)[rng.integers(4)]
        shift, tilt, chance = rng.normal(0, 1, 3)
        wobble = field(rng, image.shape, log_uniform(rng, 8, 80)) * log_uniform(rng, 0.05, 2.5)
        across = across + wobble + tilt * log_uniform(rng, 0.001, 0.02) * (ROWS + COLUMNS - SIDE)
        tone = log_uniform(rng, 0.15, 2) * (-1 if rng.random() < 0.6 else 1) * np.exp(0.15 * tilt)
        softness, kind, hides = log_uniform(rng, 0.4, 3), rng.random(), rng.random() < 0.6
        if kind < 0.55:
            depth = -across + log_uniform(rng, 2, 90) * np.exp(shift * rng.uniform(0.02, 0.4))
            softness *= 1 if hides else log_uniform(rng, 1, 5)
        elif kind < 0.9:
            pitch = rng.uniform(50, 260)
            place = across + rng.uniform(0, pitch) + shift * log_uniform(rng, 0.5, 60)
            depth = log_uniform(rng, 0.7, 8) - np.abs(place % pitch - pitch / 2)
        else:
            corner = np.minimum(ROWS, SIDE - ROWS) + np.minimum(COLUMNS, SIDE - COLUMNS)
            depth = rng.uniform(10, 45) + 2 * shift - corner
        cover = (0.5 + 0.5 * np.tanh(depth / softness)) * (rng.random() < 0.75 or chance > -0.3)
        if rng.random() < 0.3:  # a selvedge or a burr beside it
            image = (
                image
                + np.exp(-np.abs(depth) / log_uniform(rng, 2, 10))
                * np.sin(depth / rng.uniform(0.6, 4))
                * tone
                / 4
            )
        image = image + cover * (tone - hides * image)
        shown *= 1 - cover * hides
    return image.astype(np.float32), shown


def _shape(change: Plane, cover: Plane) -> int:
    inside = (cover > 0.35).astype(np.uint8)
    thickness = 2 * cv2.distanceTransform(inside, cv2.DIST_L2, 3).max()
    is_line = inside.sum() > 3.5 * thickness**2
    if thickness > (12 if is_line else 22):
        return SHAPES.index("area")
    return SHAPES.index(f"{'dark' if change.sum() <= 0 else 'bright'} {'line' if is_line else 'spot'}")


def _place(rng: Generator) -> complex:
    at = rng.uniform(0, SIDE - 1, 2)
    if rng.random() < 0.2:
        at[rng.integers(2)] = rng.choice([2, SIDE - 3])
    return complex(*at)


class Line:
    """One product, camera and lamp. On an `untidy` line, good parts differ much, and in new ways."""

    def __init__(self, seed: int, untidy: bool) -> None:
        self.rng = rng = default_rng(seed)
        self.seeds = rng.integers(2**32, size=5).tolist()
        self.contrast = log_uniform(rng, 0.02, 0.35)
        self.variety = log_uniform(rng, 0.02, 0.4)  # between specimens
        self.blotches = log_uniform(rng, 0.003, 0.2), log_uniform(rng, 30, 200)
        self.patchiness = log_uniform(rng, 0.02, 0.35), log_uniform(rng, 50, 250)
        self.falloff = rng.random(2) ** 3 * log_uniform(rng, 0.1, 1.5), rng.uniform(2, 6)
        self.blemishes = log_uniform(rng, 0.7, 8) * (rng.random() < 0.5)  # harmless marks in a picture
        self.exposure, self.noise = log_uniform(rng, 45, 190), log_uniform(rng, 0.4, 3)
        self.colour = rng.normal(0, 0.25, 3) if rng.random() < 0.35 else None
        self.tints = rng.normal(0, 0.15, 3), log_uniform(rng, 0.003, 0.04)
        self.quality = int(rng.integers(75, 98)) if rng.random() < 0.5 else 0
        self.angle = rng.uniform(0, 360) if rng.random() < 0.2 else 90 * rng.integers(4)
        self.pieces = self._pieces()
        self.is_framed, self.starkness = True, 0.0  # the share of defects that are stark
        self.disorder = rng.uniform(0.25, 1) if untidy else 0
        if untidy:
            self.contrast, self.noise = log_uniform(rng, 0.015, 0.2), log_uniform(rng, 0.3, 1.5)
            self.variety = max(self.variety, 0.4 * self.disorder)
            self.quality = int(rng.integers(65, 96)) if rng.random() < 0.7 else 0

    def _pieces(self) -> Iterator[Plane]:
        while True:
            sheet = _sheet(Twin(self.seeds[0], self.rng))
            for piece in sheet.reshape(2, SIDE, 2, SIDE).swapaxes(1, 2).reshape(4, SIDE, SIDE):
                turn = cv2.getRotationMatrix2D(
                    (SIDE / 2 - 0.5,) * 2, self.angle, 1.42 if self.angle % 90 else 1
                )
                yield cv2.warpAffine(piece, turn, piece.shape, None, cv2.INTER_CUBIC, cv2.BORDER_REFLECT)

    def _specimen(self) -> Plane:
        rng, piece = self.rng, next(self.pieces)
        amount, size = self.patchiness
        amount *= np.exp(rng.normal(0, 0.4))
        focus = np.maximum(rng.normal(0, self.variety) + amount * field(rng, piece.shape, size), -1)
        piece += (piece - blur(piece, 1.5)) * focus
        piece *= self.contrast * np.exp(rng.normal(0, self.variety) + amount * field(rng, piece.shape, size))
        piece += self.blotches[0] * np.exp(rng.normal(0, 0.4)) * field(rng, piece.shape, self.blotches[1])
        piece += self.noise / self.exposure * rng.standard_normal(piece.shape, np.float32)
        for _ in range(rng.poisson(self.blemishes)):
            style = Twin(self.seeds[1 + rng.integers(2)], rng)
            kind = style.choice(["spot", "spot", "spot", "crack", "crack", "stain", "dent"])
            at = complex(2, rng.uniform(0, SIDE - 1)) if style.random() < 0.15 else _place(rng)
            piece += mark(style, piece, kind, at)[0] * np.float32(
                style.uniform(0.3, 0.7) * np.exp(rng.normal(0, 0.25))
            )
        return self._soiled(piece) if self.disorder else piece

    def _soiled(self, piece: Plane) -> Plane:
        """Add gradual changes of finish, and faint marks of any kind."""
        rng, shape = self.rng, piece.shape
        envelope = np.clip(
            field(rng, shape, log_uniform(rng, 60, 200)) * self.disorder * rng.random(), -0.8, 1
        )
        piece -= (piece - blur(piece, log_uniform(rng, 0.8, 4))) * envelope
        for _ in range(rng.integers(1, 4)):
            size, stretch = log_uniform(rng, 1.5, 25), log_uniform(rng, 0.5, 2) ** rng.choice([1, 1, 4])
            layer = field(rng, shape, size, max(stretch, 1 / size))
            envelope = np.maximum(field(rng, shape, log_uniform(rng, 40, 200)) + rng.uniform(-0.5, 0.5), 0)
            piece += layer * envelope * np.float32(self.contrast * self.disorder * log_uniform(rng, 0.2, 1))
        piece += field(rng, shape, log_uniform(rng, 50, 150)) * (self.disorder * log_uniform(rng, 0.02, 0.25))
        for _ in range(rng.poisson(2 * self.disorder)):
            kind = rng.choice(["spot", "spot", "crack", "stain", "stain", "weave", "patch"])
            piece += blur(mark(rng, piece, kind, _place(rng))[0], rng.uniform(0.5, 2)) * rng.uniform(
                0.15, 0.45
            )
        return piece

    def picture(self, n_defects: int) -> tuple[NDArray[np.uint8], list[tuple[int, Plane]]]:
        """An 8-bit picture, and for each defect its index in `SHAPES` and how much it covers each pixel."""
        rng, image = self.rng, self._specimen()
        stains, covers = np.zeros((SIDE, SIDE, 3), np.float32), []
        for _ in range(n_defects):
            chosen = rng.choice(list(KINDS), p=list(KINDS.values()))
            if rng.random() < self.starkness:
                chosen, (change, cover) = "band", stark_mark(rng, image, _place(rng))
            else:
                change, cover = mark(rng, image, chosen, _place(rng))
            if chosen not in ("weave", "band"):
                change = np.clip(change * log_uniform(rng, 1, 2.5), -2.2, 1.6)
            change *= 1 + 0.5 * self.disorder * (chosen not in ("weave", "band"))
            if self.colour is not None and rng.random() < 0.5 and chosen != "dent":
                hue = standardised(rng.normal(0, 1, 3)) * (0.012 + self.tints[1]) * log_uniform(rng, 1.5, 10)
                stains += cover[..., None] * hue
                change *= rng.random() < 0.6
            image = image + change
            covers.append((_shape(change, cover), cover))
        if n_defects and rng.random() < 0.02 + self.starkness / 8:  # the wrong material or dye
            covers = [(SHAPES.index("area"), np.ones_like(image))]
            if self.colour is not None and rng.random() < 0.6:
                stains += standardised(rng.normal(0, 1, 3)) * rng.uniform(0.12, 0.4)
            else:
                image = _sheet(rng)[:SIDE, :SIDE] * log_uniform(rng, 0.02, 0.35) * (rng.random() < 0.8)
        variant = int(self.disorder and rng.random() < 0.35 * self.disorder)
        shown = np.ones_like(image)
        if self.is_framed:
            image, shown = _frame(Twin(self.seeds[3 + variant], rng), image)
        return self._developed(image, stains * shown[..., None]), [
            (at, cover * shown) for at, cover in covers
        ]

    def _developed(self, image: Plane, stains: Plane) -> NDArray[np.uint8]:
        rng = self.rng
        for strength, across in zip(self.falloff[0], (ROWS, COLUMNS), strict=True):
            distance = np.abs(across / (SIDE / 2) - 1 + rng.normal(0, self.variety / 2)) ** self.falloff[1]
            image = image - np.minimum(strength * np.exp(rng.normal(0, 2 * self.variety)) * distance, 2.5)
        if self.colour is not None:
            slope, drift = self.tints
            hues = np.dstack([field(rng, image.shape, size) for size in (60, 3, 90)]) * drift / 2
            image = image[..., None] * (1 + slope) + self.colour + rng.normal(0, drift, 3) + hues + stains
        light = self.exposure * np.exp(np.minimum(image + rng.normal(0, self.variety), 3), dtype=np.float32)
        light += self.noise / 2 * rng.standard_normal(light.shape, np.float32)
        picture = np.clip(light + 0.5, 0, 255).astype(np.uint8)
        if self.quality:
            _, jpeg = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, self.quality])
            picture = cv2.imdecode(jpeg, cv2.IMREAD_UNCHANGED)
        return picture
