"""Files as microscopes, slide scanners, GIS tools and phones save them."""

import pickle
import struct
import sys
import zlib

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageFile

from tests.images import disc, texture
from tests.io.test_read_image import assert_reads_as, png_chunk
from texcore import io
from texcore.features import glcm
from texcore.io import read_image, read_labels

SHAPE = (64, 96)
GREY, RGB, INSIDE = texture(SHAPE), texture((*SHAPE, 3)), disc(SHAPE)
BANDS = np.random.default_rng(0).integers(0, 256, (*SHAPE, 28), dtype=np.uint8)
PLANES = BANDS.transpose(2, 0, 1)
LUT = np.random.default_rng(1).integers(0, 256, (3, 256), dtype=np.uint16) * 257


@pytest.fixture
def path(tmp_path):
    return tmp_path / "file.tif"


def write_pages(path, *pages, **options):
    with tifffile.TiffWriter(path, **options) as tiff:
        for data, settings in pages:
            tiff.write(data, **settings)


def no_data(text):
    return [(42113, "s", 0, text)]


@pytest.mark.parametrize("photometric", ["miniswhite", "minisblack"])
@pytest.mark.parametrize("bits", [2, 4, 8, 16])
def test_tiff_labels_are_the_stored_numbers(path, photometric, bits):
    labels = (GREY % 3).astype(np.uint16 if bits == 16 else np.uint8)
    tifffile.imwrite(path, labels, photometric=photometric, bitspersample=bits)
    assert_array_equal(read_labels(path), labels, strict=True)


def test_a_boolean_mask_is_one_where_it_was_true(path):
    tifffile.imwrite(path, INSIDE)
    assert_array_equal(read_labels(path), INSIDE.astype(np.uint8), strict=True)
    for kind in ("PNG", "TIFF", "BMP", "PPM"):
        Image.fromarray(INSIDE).save(path, kind)
        assert_array_equal(read_labels(path), INSIDE.astype(np.uint8), strict=True)


@pytest.mark.parametrize(("bits", "row"), [(2, b"\x1b"), (4, b"\x01\x23")])
def test_shallow_png_labels_are_not_stretched(path, bits, row):
    header = png_chunk(b"IHDR", struct.pack(">IIBBBBB", 4, 1, bits, 0, 0, 0, 0))
    body = png_chunk(b"IDAT", zlib.compress(b"\0" + row)) + png_chunk(b"IEND", b"")
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + header + body)
    assert read_labels(path).tolist() == [[0, 1, 2, 3]]


def test_labels_in_a_jpeg_tiff_are_refused(path):
    tifffile.imwrite(path, GREY, compression="jpeg")
    with pytest.raises(ValueError, match="JPEG compression"):
        read_labels(path)


@pytest.mark.parametrize(
    ("dtype", "fill", "text"),
    [
        ("f4", -9999, "-9999"),
        ("i2", -9999, "-9999.0"),
        ("u2", 65535, "65535"),
        ("f4", np.nan, "nan"),
        ("f8", np.nan, None),
        ("f4", -9999.9, "-9999.9"),
        ("f4", np.finfo("f4").min, "-3.40282e+38"),
        ("f8", np.finfo("f4").min, "-3.4028234663852886e+38"),
        ("f4", -np.inf, "-inf"),
    ],
)
def test_no_data_is_masked(path, dtype, fill, text):
    image = np.where(INSIDE, GREY.astype(float), fill).astype(dtype)
    tifffile.imwrite(path, image, extratags=text and no_data(text))
    assert_array_equal(read_image(path).mask, ~INSIDE)
    assert_allclose(glcm(read_image(path)), glcm(GREY.astype(dtype), mask=INSIDE))


def test_no_data_in_one_band_hides_the_pixel_but_a_saturated_colour_does_not(path):
    image = RGB | 1
    image[0, 0], image[5, 5, 1] = 0, 0
    tifffile.imwrite(path, image, extratags=no_data("0"))
    assert np.argwhere(read_image(path).mask[..., 0]).tolist() == [[0, 0]]
    tifffile.imwrite(path, image.astype("u2"), extratags=no_data("0"))
    assert np.argwhere(read_image(path).mask[..., 0]).tolist() == [[0, 0], [5, 5]]
    assert np.argwhere(read_image(path, channels=2).mask).tolist() == [[0, 0]]


def test_an_imagej_lookup_table_is_not_applied(path):
    tifffile.imwrite(path, GREY, imagej=True, colormap=LUT)
    assert_reads_as(path, GREY)
    tifffile.imwrite(path, PLANES[:2], imagej=True, colormap=LUT, metadata={"axes": "CYX"})
    assert_reads_as(path, BANDS[..., :2])


@pytest.mark.parametrize("dtype", ["u1", "u2", "f4"])
@pytest.mark.parametrize("sparse", [False, True])
def test_a_fourth_band_tagged_as_alpha_needs_channels(path, dtype, sparse):
    image = BANDS[..., :4].astype(dtype)
    image[..., 3] *= GREY > 200 if sparse else True
    tifffile.imwrite(path, image, photometric="rgb")
    with pytest.raises(ValueError, match=r"alpha.*--channels 0,1,2 .*--channels 0-3"):
        read_image(path)
    assert_reads_as(path, image, channels=range(4))
    assert_reads_as(path, image[..., :3], channels=[0, 1, 2])
    assert_reads_as(path, image[..., 3], channels=3)


def test_an_untagged_fourth_sample_needs_channels(path):
    tifffile.imwrite(path, np.dstack([RGB, np.uint8(255) * INSIDE]), photometric="rgb", byteorder="<")
    # OpenCV leaves the ExtraSamples tag out; here it gets an unused number.
    path.write_bytes(path.read_bytes().replace(struct.pack("<HH", 338, 3), struct.pack("<HH", 65000, 3), 1))
    with pytest.raises(ValueError, match=r"not tagged.*--channels"):
        read_image(path)
    colour = read_image(path, channels=[0, 1, 2])
    assert_array_equal(colour.data, RGB)
    assert_array_equal(colour.mask[..., 0], ~INSIDE)


@pytest.mark.parametrize("metadata", [None, {}])
@pytest.mark.parametrize("subfiletype", [0, 1])
def test_the_image_in_a_subifd_is_read_and_not_its_preview(path, metadata, subfiletype):
    preview = RGB[:20, :20], {"subifds": 1, "subfiletype": subfiletype, "metadata": metadata}
    write_pages(path, preview, (GREY, {"metadata": metadata}))
    assert_reads_as(path, GREY)


TILED, PLAIN = {"tile": (16, 16), "metadata": None}, {"metadata": None}
APERIO = "Aperio Image Library v12\n"
SLIDES = {
    "Aperio": [
        (RGB, TILED | {"description": f"{APERIO}96x64|AppMag = 20"}),
        (RGB[::8, ::8], PLAIN | {"description": f"{APERIO}96x64 -> 12x8"}),
        (RGB[::2, ::2], TILED | {"description": f"{APERIO}96x64 -> 48x32"}),
        (RGB[:30, :30], PLAIN | {"description": f"{APERIO}label 30x30", "subfiletype": 1}),
        (RGB[:20, :50], PLAIN | {"description": f"{APERIO}macro 50x20", "subfiletype": 9}),
    ],
    "unflagged levels": [(RGB, PLAIN), (RGB[::2, ::2], PLAIN), (RGB[::4, ::4], PLAIN)],
    "one tiled level": [(RGB, TILED), (RGB[::2, ::2], TILED)],
    "levels and a label": [(RGB, TILED), (RGB[::2, ::2], TILED), (GREY[:30, :30], PLAIN)],
    "a described label": [(RGB, {}), (RGB[:30, :30], PLAIN | {"description": "Label"})],
    "levels written one by one": [(RGB, {"tile": (16, 16)}), (RGB[::2, ::2], {"tile": (16, 16)})],
    "plain levels written one by one": [(RGB, {}), (RGB[::2, ::2], {}), (RGB[::4, ::4], {})],
    "levels in SubIFDs": [(RGB, {"subifds": 1}), (RGB[::2, ::2], {"subfiletype": 1}), (RGB[:9, :9], {})],
}


@pytest.mark.parametrize("slide", SLIDES)
def test_a_slide_gives_its_main_image(path, slide):
    write_pages(path, *SLIDES[slide])
    assert_reads_as(path, RGB)


def test_an_ome_slide_gives_its_main_image(path):
    main = PLANES[:3], {"subifds": 1, "photometric": "minisblack", "metadata": {"axes": "CYX"}}
    level = PLANES[:3, ::2, ::2], {"subfiletype": 1, "photometric": "minisblack"}
    write_pages(path, main, level, (texture((90, 90, 3)), {"metadata": {"Name": "macro image"}}), ome=True)
    assert_reads_as(path, BANDS[..., :3])


@pytest.mark.parametrize("settings", [PLAIN, {}])
@pytest.mark.parametrize("second", [GREY[:32, :48], GREY[:30, :30], GREY])
def test_two_pictures_in_one_file_are_not_taken_for_a_slide(path, second, settings):
    write_pages(path, (GREY, settings), (second, settings))
    with pytest.raises(ValueError, match=r"2 pages.*--page"):
        read_image(path)
    assert_reads_as(path, second, page=1)


@pytest.mark.parametrize("settings", [TILED, {}])
def test_a_geotiff_with_overviews_gets_its_mask(path, settings):
    mask = settings | {"photometric": "mask"}
    overview = (RGB[::2, ::2], settings | {"subfiletype": 1}), (INSIDE[::2, ::2], mask | {"subfiletype": 5})
    write_pages(path, (RGB, settings), (INSIDE, mask | {"subfiletype": 4}), *overview)
    image = read_image(path)
    assert_array_equal(image.data, RGB)
    assert_array_equal(image.mask[..., 1], ~INSIDE)


def ycbcr():
    return np.asarray(Image.fromarray(RGB).convert("YCbCr"))


def test_planar_jpeg_ycbcr(path):
    options = {"compression": "jpeg", "compressionargs": {"level": 100}, "subsampling": (1, 1)}
    tifffile.imwrite(
        path, ycbcr().transpose(2, 0, 1), photometric="ycbcr", planarconfig="separate", **options
    )
    assert_allclose(read_image(path), RGB, atol=5)


@pytest.mark.parametrize("compression", [None, "lzw"])
def test_ycbcr_in_video_range(path, compression):
    stored = np.rint((ycbcr() - (0.0, 128, 128)) * (219 / 255, 224 / 254, 224 / 254) + (16, 128, 128))
    reference = (16, 1, 235, 1, 128, 1, 240, 1, 128, 1, 240, 1)
    options = {"photometric": "ycbcr", "subsampling": (1, 1), "compression": compression}
    tifffile.imwrite(path, stored.astype("u1"), **options)
    with tifffile.TiffFile(path, mode="r+") as tiff:
        tiff.pages[0].tags["ReferenceBlackWhite"].overwrite(reference)
    assert_allclose(read_image(path), RGB, atol=5)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_ycbcr_is_turned_like_rgb(path, orientation):
    tags = [(274, "H", 1, orientation)]
    tifffile.imwrite(path, RGB, extratags=tags)
    upright = read_image(path)
    tifffile.imwrite(path, ycbcr(), photometric="ycbcr", subsampling=(1, 1), extratags=tags, rowsperstrip=10)
    assert_allclose(read_image(path), upright, atol=3)


def test_gif(path, monkeypatch):
    Image.fromarray(GREY).save(path, "GIF")
    assert_reads_as(path, GREY)
    indexed = Image.fromarray(RGB).quantize(50)
    indexed.save(path, "GIF", transparency=3, optimize=False)
    assert_array_equal(read_image(path).data, indexed.convert("RGB"))
    assert_array_equal(read_image(path).mask[..., 0], np.asarray(indexed) == 3)
    Image.fromarray(INSIDE).save(path, "GIF")
    assert_array_equal(read_labels(path) > 0, INSIDE)
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(ValueError, match="cut short"):
        read_image(path)


@pytest.mark.parametrize("kind", ["GIF", "PNG", "WEBP"])
def test_a_frame_of_an_animation(path, kind):
    Image.fromarray(GREY).save(
        path, kind, save_all=True, append_images=[Image.fromarray(~GREY)], lossless=True
    )
    with pytest.raises(ValueError, match=r"2 frames.*--page"):
        read_image(path)
    assert_reads_as(path, ~GREY, page=1)


def test_heic_is_read_through_its_extra(path, monkeypatch):
    heif = pytest.importorskip("pillow_heif")
    exif = Image.Exif()
    exif[0x0112] = 6
    heif.encode("RGB", SHAPE[::-1], RGB.tobytes(), path, quality=-1, chroma=444, exif=exif.tobytes())
    assert_allclose(read_image(path), np.rot90(RGB, -1), atol=3)
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(ValueError, match=r"HEIC.*texcore\[heif\]"):
        read_image(path)


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("scan.png", bytes(128) + b"DICM", "DICOM"),
        ("IM0001", b"II*\0".ljust(128, b"\0") + b"DICM", "DICOM"),
        ("old.dcm", b"\x08\0\x05\0", "DICOM"),
        ("brain.nii.gz", b"\x1f\x8b", "NIfTI"),
        ("brain.img", bytes(344) + b"n+1\0", "NIfTI"),
    ],
)
def test_medical_formats_are_named(tmp_path, name, content, kind):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=f"{name}: its format is {kind}"):
        read_image(tmp_path / name)


GREY_PAGES = {"photometric": "minisblack"}
MANY_CHANNELS = {
    "samples": (BANDS, GREY_PAGES | {"planarconfig": "contig"}),
    "planar samples": (PLANES, GREY_PAGES | {"planarconfig": "separate"}),
    "ImageJ": (PLANES, {"imagej": True, "metadata": {"axes": "CYX"}}),
    "OME": (PLANES, {"ome": True, "metadata": {"axes": "CYX"}}),
    "unnamed pages": (PLANES, {}),
    "bare pages": (PLANES, {"metadata": None}),
    "channels last": (BANDS, {}),
}


@pytest.mark.parametrize("layout", MANY_CHANNELS)
def test_some_channels_of_many(path, layout):
    data, options = MANY_CHANNELS[layout]
    tifffile.imwrite(path, data, **options)
    assert_reads_as(path, BANDS[..., 27], channels=27)
    assert_reads_as(path, BANDS[..., [20, 3]], channels=(20, 3))
    with pytest.raises(ValueError, match=r"no channel 28.*0 to 27"):
        read_image(path, channels=[0, 28])


def test_bands_that_were_saved_as_narrow_pages_are_not_offered_as_pages_alone(path):
    tifffile.imwrite(path, BANDS)
    with pytest.raises(ValueError, match=r"64 pages of 96x28.*--channels"):
        read_image(path)


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "BMP", "PPM", "WEBP"])
def test_one_channel_of_three(path, kind):
    Image.fromarray(RGB).save(path, kind, lossless=True)
    assert_reads_as(pickle.loads(pickle.dumps(io.ImageFile(path, 0, [1]))), RGB[..., 1])
    with pytest.raises(ValueError, match="page=1 is out of range"):
        read_image(path, page=1)


def test_png_alpha_masks_unless_it_is_chosen(path):
    Image.fromarray(np.dstack([RGB, GREY * INSIDE | INSIDE])).save(path, "PNG")
    assert_array_equal(read_image(path, channels=0).mask, ~INSIDE)
    assert_reads_as(path, GREY * INSIDE | INSIDE, channels=3)


@pytest.mark.parametrize(
    ("channels", "error"), [([], ValueError), ([1, 1], ValueError), (-1, ValueError), ("1", TypeError)]
)
def test_bad_channels(path, channels, error):
    with pytest.raises(error, match="channels="):
        read_image(path, channels=channels)


@pytest.mark.parametrize(
    "options",
    [
        {"imagej": True, "metadata": {"axes": "ZYX"}},
        {"imagej": True, "metadata": {"axes": "ZYX"}, "truncate": True, "byteorder": ">"},
        {"truncate": True},
        {"volumetric": True, "tile": (16, 16)},
    ],
)
def test_a_page_of_a_stack(path, options):
    stack = PLANES[:5].astype("u2") * 3
    tifffile.imwrite(path, stack, **options)
    assert_reads_as(path, stack[3], page=3)
    with pytest.raises(ValueError, match=r"5 pages.*--page"):
        read_image(path)
    with pytest.raises(ValueError, match="use 0 to 4"):
        read_image(path, page=5)


@pytest.mark.parametrize(("axes", "kind"), [("ZCYX", "imagej"), ("CZYX", "ome")])
def test_with_channels_a_hyperstacks_page_is_a_slice(path, axes, kind):
    stack = PLANES[:10].reshape(5, 2, *SHAPE)
    stored = stack if axes == "ZCYX" else stack.swapaxes(0, 1)
    tifffile.imwrite(path, stored, metadata={"axes": axes}, **{kind: True})
    assert_reads_as(path, np.dstack(stack[3]), page=3, channels=[0, 1])
    assert_reads_as(path, stored.reshape(10, *SHAPE)[3], page=3)
    with pytest.raises(ValueError, match=r"5 slices.*--page"):
        read_image(path, channels=1)


def world(path, column, row):
    """Where the centre of a pixel lies, by the GeoTIFF standard."""
    with tifffile.TiffFile(path) as tiff:
        geo = tiff.geotiff_metadata
    point = np.array([column, row]) + (0.5 if geo["GTRasterTypeGeoKey"] == 1 else 0)
    if "ModelTransformation" in geo:
        return (np.array(geo["ModelTransformation"]) @ [*point, 0, 1])[:2]
    tie = np.array(geo["ModelTiepoint"])
    return tie[3:5] + (point - tie[:2]) * geo["ModelPixelScale"][:2] * (1, -1)


@pytest.mark.parametrize("raster_type", [1, 2])
@pytest.mark.parametrize(
    "placement",
    [
        [(33550, "d", 3, (10, 20, 0)), (33922, "d", 6, (2, 3, 0, 5e5, 4e6, 0))],
        [(34264, "d", 16, (8, 6, 0, 5e5, 6, -8, 0, 4e6, 0, 0, 0, 0, 0, 0, 0, 1))],
    ],
)
def test_a_written_tiff_puts_each_cell_on_its_tiles_centre(path, tmp_path, placement, raster_type):
    keys = (1, 1, 0, 3, 1025, 0, 1, raster_type, 1026, 34737, 4, 0, 3072, 0, 1, 32633)
    tifffile.imwrite(path, GREY, extratags=[*placement, (34735, "H", 16, keys), (34737, "s", 0, "UTM|")])
    for tile, step in [(1, 1), (32, 32), (32, 8)]:
        with open(tmp_path / "out.tif", "wb") as stream:
            io.write_image(stream, GREY[:3, :3], "map", like=path, tile=tile, step=step)
        centre = np.array([2, 1]) * step + (tile - 1) / 2
        assert_allclose(world(tmp_path / "out.tif", 2, 1), world(path, *centre), rtol=1e-12)
    with tifffile.TiffFile(tmp_path / "out.tif") as tiff:
        assert (
            tiff.geotiff_metadata.items()
            >= {"ProjectedCSTypeGeoKey": 32633, "GTCitationGeoKey": "UTM"}.items()
        )


@pytest.mark.parametrize(
    ("image", "kind", "format"),
    [
        (RGB, "overlay", "png"),
        (RGB, "overlay", "tiff"),
        (GREY.astype("u2"), "labels", "png"),
        (np.ones((2, 2, 3000), "f4"), "map", "tiff"),
    ],
)
def test_written_images_read_back_and_are_known_as_ours(path, image, kind, format):
    with open(path, "wb") as stream:
        io.write_image(stream, image, kind, format=format)
    assert_reads_as(path, image)
    assert io.written_kind(path) == kind
    tifffile.imwrite(path, GREY, description="for a texcore map")
    assert io.written_kind(path) is None
