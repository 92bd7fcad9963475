"""`texcore map`."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from texcore.cli._inputs import Channels, Page, gather
from texcore.cli._interrupt import interruptible
from texcore.cli._options import Force, Inputs, Scheduler, Threads

if TYPE_CHECKING:
    from texcore._batch import Job, Row
    from texcore._core.arrays import Array
    from texcore.descriptor import Descriptor
    from texcore.report.map_files import TextureMap

_TILES = (64, 96, 128, 192, 256)


@interruptible()
def command(
    inputs: Inputs,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The TIFF to write, or a folder for several images' maps.")
    ],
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
    masks: Annotated[
        Path | None,
        typer.Option("--mask", "--masks", help="An image that is above 0 where pixels count, or a folder."),
    ] = None,
    page: Page = None,
    channels: Channels = None,
    picture: Annotated[
        Path | None, typer.Option(help="The PNG to look at. [default: map.preview.png for map.tif]")
    ] = None,
    force: Force = False,
    threads: Threads = None,
    scheduler: Scheduler = None,
) -> None:
    """Map each image's texture to a TIFF and a picture. A GeoTIFF's map keeps its georeferencing."""
    from texcore._batch.runner import Runner
    from texcore._core.escape import printable
    from texcore.cli._outputs import check_distinct, check_output
    from texcore.report.map_files import is_map

    into_folder = output.is_dir() or not output.suffix
    mapper = _Mapper(spec, tile, step, output, into_folder, picture)
    mapper.check()
    jobs = list(gather(inputs, masks, None, page, channels))
    if not jobs or any(job.regions for job in jobs):
        raise ValueError("give images to map, and masks rather than regions")
    if len(jobs) > 1 and (picture or not into_folder):
        raise ValueError(f"there are {len(jobs):,} images; give -o a folder, and leave out --picture")
    check_distinct(*(path for job in jobs for path in mapper.outputs(job)))
    for job in jobs:
        for path, suffixes in zip(mapper.outputs(job), ((".tif", ".tiff"), (".png",)), strict=True):
            if into_folder:
                path.parent.mkdir(parents=True, exist_ok=True)
            check_output(path, [job.name, None if job.mask is None else str(job.mask)], "map", is_map, force)
            if path.suffix.lower() not in suffixes:
                raise ValueError(f"the output {path} must end in {' or '.join(suffixes)}")
    with Runner(threads, scheduler) as runner:
        if into_folder:
            work = replace(mapper, output=output.absolute(), picture=picture and picture.absolute())
            with runner.resuming(work, jobs, output / "maps", repr(work), work.outputs) as done:
                count = sum(1 for _ in done)
            if not count:
                raise ValueError("no image could be mapped")
            summary = f"wrote {count:,} map{'s' * (count > 1)}, each with a picture, to {output}"
        else:
            rows, columns, bands, side = map(int, mapper(jobs[0])[0].vector)
            cells = f"tiles of {side} pixels" if mapper.is_tiled else "pixels"
            size = f"{rows}x{columns} {cells}, {bands} band{'s' * (bands > 1)}"
            summary = f"wrote {output} ({size}) and {mapper.outputs(jobs[0])[1]}"
    print(printable(summary))
    runner.finish()


@dataclass(frozen=True)
class _Mapper:
    """Maps one image, and writes its two files."""

    spec: str
    tile: int | None
    step: int | None
    output: Path
    into_folder: bool
    picture: Path | None

    @property
    def is_tiled(self) -> bool:
        from texcore.descriptor import parse_spec
        from texcore.maps import CATALOGUE

        return parse_spec(self.spec)[0] not in CATALOGUE or (self.tile, self.step) != (None, None)

    def check(self) -> None:
        """Refuse a wrong name or option before any image is read."""
        from texcore import descriptor, maps
        from texcore._core import options

        name, settings = descriptor.parse_spec(self.spec)
        descriptors = [*descriptor.BUILT_IN, *descriptor.plugins()]
        if "." not in name:
            options.choice("descriptor", name, dict.fromkeys([*maps.CATALOGUE, *descriptors]))
        if not self.is_tiled:
            maps.CATALOGUE[name].check(settings)
        elif name in maps.CATALOGUE and name not in descriptors:
            raise ValueError(f"{name} has a value at every pixel; leave out --tile and --step")
        else:
            descriptor.Descriptor(self.spec)

    def outputs(self, job: "Job") -> tuple[Path, Path]:
        tiff = self.output
        if self.into_folder:
            # A manifest may list files outside its own folder.
            parts = [part for part in Path(job.relative).parts if part != ".."]
            tiff = tiff.joinpath(*parts).with_suffix(".map.tif")
        return tiff, self.picture or tiff.with_suffix(".preview.png")

    def __call__(self, job: "Job") -> "list[Row]":
        import numpy as np

        from texcore._batch import Row
        from texcore._storage.files import atomic_write
        from texcore.descriptor import parse_spec
        from texcore.maps import CATALOGUE
        from texcore.report.map_files import TextureMap, write_picture, write_tiff

        pixels, (name, settings) = job.pixels(), parse_spec(self.spec)
        if self.is_tiled:
            result = _tiled(pixels, self.spec, self.tile, self.step)
        else:
            result = TextureMap(*CATALOGUE[name].bands(pixels, **settings), self.spec)
        tiff, picture = self.outputs(job)
        with atomic_write(picture) as png, atomic_write(tiff) as stream:
            write_tiff(stream, result, job.name)
            write_picture(png, result, pixels)
        return [Row(np.array([*result.values.shape, result.tile], float))]


def _tiled(pixels: "Array", spec: str, tile: int | None, step: int | None) -> "TextureMap":
    from texcore.descriptor import Descriptor
    from texcore.maps import tiled
    from texcore.report.map_files import TextureMap, check_bands

    describe = Descriptor(spec)
    if describe.learns:
        describe.fit_features([pixels])
    tile = _smallest_tile(describe, pixels) if tile is None else tile
    check_bands(len(describe.feature_names))  # before the work, as far as a grey image's names tell
    values = tiled(pixels, describe, tile, step)
    return TextureMap(values, describe.names_for(values.shape[2]), spec, tile, step or tile)


def _smallest_tile(describe: "Descriptor", pixels: "Array") -> int:
    """The first usual size that the descriptor accepts. If none is, tiling will say why."""
    import numpy as np

    sides = [min(side, *pixels.shape[:2]) for side in _TILES]
    # Only the size is on trial, so masked and missing values must not decide it.
    corner = np.ma.masked_invalid(pixels[: sides[-1], : sides[-1]]).filled(0)
    for side in sides:
        with suppress(ValueError):
            describe(corner[:side, :side])
            return side
    return sides[-1]
