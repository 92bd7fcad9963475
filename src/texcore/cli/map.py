"""`texcore map`."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from texcore.cli._interrupt import interruptible

if TYPE_CHECKING:
    from texcore._core.arrays import Array
    from texcore.descriptor import Descriptor
    from texcore.report.map_files import TextureMap

_TILES = (64, 96, 128, 192, 256)


@interruptible()
def command(
    image: Annotated[Path, typer.Argument(metavar="IMAGE", help="The image file.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The TIFF to write.")],
    spec: Annotated[
        str,
        typer.Option(
            "--descriptor",
            "-d",
            metavar="SPEC",
            help="A per-pixel map, such as glcm:window=21, lbp_histograms, lbp_codes, gabor_energy, "
            "car_surprise or local_density; or any descriptor of `texcore list`, which is tiled.",
        ),
    ] = "glcm",
    tile: Annotated[
        int | None, typer.Option(help="The side of a tile. [default: 64, or what the descriptor needs]")
    ] = None,
    step: Annotated[int | None, typer.Option(help="From one tile to the next. [default: the tile]")] = None,
    mask: Annotated[Path | None, typer.Option(help="An image that is not black where pixels count.")] = None,
    page: Annotated[int | None, typer.Option(help="The page of a multi-page TIFF, from 0.")] = None,
    picture: Annotated[
        Path | None, typer.Option(help="The PNG to look at. [default: map.preview.png for map.tif]")
    ] = None,
) -> None:
    """Map an image's texture to a TIFF and a picture."""
    from texcore import maps
    from texcore._core import options
    from texcore._core.escape import printable
    from texcore._storage.files import atomic_write
    from texcore.cli._outputs import check_output
    from texcore.descriptor._catalogue import CATALOGUE
    from texcore.descriptor._spec import parse_spec
    from texcore.io import read_image
    from texcore.report.map_files import is_map, write_picture, write_tiff

    picture = picture or output.with_suffix(".preview.png")
    for path, suffixes in ((output, (".tif", ".tiff")), (picture, (".png",))):
        check_output(path, [image, mask], "map", is_map)
        if path.suffix.lower() not in suffixes:
            raise ValueError(f"the output {path} must end in {' or '.join(suffixes)}")
    per_pixel = {name: getattr(maps, name) for name in maps.__all__ if name != "tiled"}
    name, settings = parse_spec(spec)
    options.choice("descriptor", name, per_pixel | CATALOGUE)
    tiling = name not in per_pixel or tile is not None or step is not None
    if tiling and name not in CATALOGUE:
        raise ValueError(f"{name} has a value at every pixel; leave out --tile and --step")
    pixels = read_image(image, page=page)
    if mask:
        pixels = _masked(pixels, mask)
    if tiling:
        result = _tiled(pixels, spec, tile, step)
    else:
        result = _per_pixel(pixels, spec, per_pixel[name], settings)
    with atomic_write(picture) as png, atomic_write(output) as tiff:
        write_tiff(tiff, result)
        write_picture(png, result, pixels)
    rows, columns, bands = result.values.shape
    cells = f"tiles of {result.tile} pixels" if tiling else "pixels"
    print(
        printable(f"wrote {output} ({rows}x{columns} {cells}, {bands} band{'s' * (bands > 1)}) and {picture}")
    )


def _masked(pixels: "Array", path: Path) -> "Array":
    import numpy as np

    from texcore.io import read_labels

    hidden = read_labels(path) == 0
    if hidden.shape != pixels.shape[:2]:
        raise ValueError(
            f"--mask {path} has shape {hidden.shape}; it must have the image's, {pixels.shape[:2]}"
        )
    return np.ma.array(pixels, mask=hidden if pixels.ndim == 2 else np.dstack([hidden] * pixels.shape[2]))


def _per_pixel(
    pixels: "Array", spec: str, function: Callable[..., "Array"], settings: dict[str, Any]
) -> "TextureMap":
    from texcore.report.map_files import TextureMap

    name, parameters = function.__name__, inspect.signature(function).parameters
    known = [key for key, found in parameters.items() if found.default is not found.empty and key != "mask"]
    open_ended = any(found.kind is found.VAR_KEYWORD for found in parameters.values())
    for key in settings:
        if key == "mask" or not (key in known or open_ended):
            raise ValueError(f"the {name} map has no option {key!r}; it takes {', '.join(known)}")
    values = function(pixels, **settings)
    values = values.reshape(*values.shape[:2], -1)
    bands = settings.get("features", parameters["features"].default) if "features" in known else None
    bands = [bands] if isinstance(bands, str) else bands
    return TextureMap(values, [f"{name}_{band}" for band in bands or range(values.shape[2])], spec)


def _tiled(pixels: "Array", spec: str, tile: int | None, step: int | None) -> "TextureMap":
    from texcore.descriptor import Descriptor
    from texcore.maps._tiled import tiled
    from texcore.report.map_files import TextureMap, check_bands

    describe = Descriptor(spec)

    def bands_of(block: "Array") -> "Array":
        vector = describe(block)
        check_bands(len(vector))
        return vector

    if describe.entry and describe.entry.learn:
        describe.fit_features([pixels])
    tile = _smallest_tile(describe, pixels) if tile is None else tile
    values = tiled(pixels, bands_of, tile, step)
    return TextureMap(values, describe.names_for(values.shape[2]), spec, tile, step or tile)


def _smallest_tile(describe: "Descriptor", pixels: "Array") -> int:
    """The first usual size that the descriptor accepts. If none is, tiling will say why."""
    import numpy as np

    sides = [min(side, *pixels.shape[:2]) for side in _TILES]
    for side in sides:
        with suppress(ValueError):
            describe(np.nan_to_num(np.asarray(pixels[:side, :side])))
            return side
    return sides[-1]
