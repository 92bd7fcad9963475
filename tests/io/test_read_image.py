import logging
import os
import struct
import zlib
from concurrent.futures import ThreadPoolExecutor

import imagecodecs
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageFile, ImageOps

from tests.images import disc, texture
from texcore.features import lbp
from texcore.io import image_files, read_image, read_labels

SHAPE = (45, 61)
GREY, RGB = texture(SHAPE), texture((*SHAPE, 3))
DEEP = np.random.default_rng(0).integers(0, 2**16, (*SHAPE, 3), dtype=np.uint16)
ALPHA = disc(SHAPE).astype(np.uint8) * 255


@pytest.fixture
def path(tmp_path):
    return tmp_path / "木目 şekil.DAT"


def assert_reads_as(path, expected, **options):
    found = read_image(path, **options)
    assert type(found) is np.ndarray
    assert found.flags.writeable
    assert_array_equal(found, expected, strict=True)


def png_chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def raw_png(width, height, rows, *chunks, interlaced=False):
    header = png_chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, interlaced))
    body = png_chunk(b"IDAT", zlib.compress(rows)) + png_chunk(b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + header + b"".join(chunks) + body


@pytest.mark.parametrize("image", [GREY, RGB], ids=["grey", "rgb"])
@pytest.mark.parametrize("kind", ["PNG", "TIFF", "BMP", "PPM", "WEBP"])
def test_lossless_formats_give_the_picture_back_whatever_the_name(path, kind, image):
    Image.fromarray(image).save(path, kind, lossless=True)
    assert_reads_as(path, image)


@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
@pytest.mark.parametrize("progressive", [False, True])
def test_jpeg(path, mode, progressive):
    expected = GREY if mode == "L" else RGB
    Image.fromarray(expected).convert(mode).save(
        path, "JPEG", quality=100, subsampling=0, progressive=progressive
    )
    assert_allclose(read_image(path), expected, atol=4)


@pytest.mark.parametrize("image", [DEEP, DEEP[..., 0].copy()], ids=["rgb", "grey"])
def test_sixteen_bit_png(path, image):
    path.write_bytes(imagecodecs.png_encode(image))
    assert_reads_as(path, image)


def test_interlaced_png_with_a_bad_profile_is_read_in_silence(path, caplog, capfd):
    path.write_bytes(raw_png(2, 2, b"\0\1\0\2\0\3\4", png_chunk(b"iCCP", b"x\0\0bad"), interlaced=True))
    assert_reads_as(path, np.array([[1, 2], [3, 4]], np.uint8))
    assert (caplog.text, capfd.readouterr().err) == ("", "")
    logging.getLogger("imagecodecs").warning("the program's own")
    assert "the program's own" in caplog.text


@pytest.mark.parametrize("white", [4095, 65535])
@pytest.mark.parametrize("kind", [2, 3, 5, 6])
def test_deep_netpbm(path, kind, white):
    image = (DEEP if kind % 3 == 0 else DEEP[..., 0]) & white
    body = " ".join(map(str, image.flat)).encode() + b"\n" if kind < 4 else image.astype(">u2").tobytes()
    path.write_bytes(b"P%d\n# by a scanner, 300 dpi\n61 45\n%d\n" % (kind, white) + body)
    assert_reads_as(path, image)


def test_shallow_files_span_0_to_255(path):
    path.write_bytes(b"P2 3 1 15\n0 5 15")
    assert_reads_as(path, np.array([[0, 85, 255]], np.uint8))
    Image.fromarray(GREY > 128).save(path, "TIFF", compression="group4")
    assert_reads_as(path, np.uint8(255) * (GREY > 128))
    for kind in ("PNG", "TIFF", "BMP", "PPM"):
        Image.fromarray(GREY > 128).save(path, kind)
        assert_reads_as(path, np.uint8(255) * (GREY > 128))


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "BMP"])
def test_palette_gives_colours_and_not_indices(path, kind):
    indexed = Image.fromarray(RGB).quantize(50)
    indexed.save(path, kind)
    assert_reads_as(path, np.asarray(indexed.convert("RGB")))
    indexed = Image.fromarray(255 - GREY)
    indexed.putpalette(np.repeat(np.arange(255, -1, -1, dtype=np.uint8), 3).tobytes())
    indexed.save(path, kind)
    assert_reads_as(path, GREY)


TIFFS = {
    "big-endian": (DEEP, {"byteorder": ">"}, DEEP),
    "LZW": (DEEP, {"compression": "lzw", "predictor": True}, DEEP),
    "tiled BigTIFF": (RGB, {"tile": (16, 16), "bigtiff": True, "compression": "zlib"}, RGB),
    "planar": (RGB.transpose(2, 0, 1), {"photometric": "rgb", "planarconfig": "separate"}, RGB),
    "12 bits": (DEEP[..., 0] >> 4, {"bitspersample": 12}, DEEP[..., 0] >> 4),
    "4 bits": (GREY >> 4, {"bitspersample": 4}, (GREY >> 4) * 17),
    "signed": (GREY.astype(np.int16) - 1024, {}, GREY.astype(np.int16) - 1024),
    "float": (GREY / 7, {}, GREY / 7),
    "white is zero": (255 - GREY, {"photometric": "miniswhite"}, GREY),
    "white is zero, 16 bits": (~DEEP[..., 0], {"photometric": "miniswhite"}, DEEP[..., 0]),
    "white is zero, 1 bit": (GREY < 128, {"photometric": "miniswhite"}, np.uint8(255) * (GREY >= 128)),
    "white is zero, float": (GREY / 7, {"photometric": "miniswhite"}, GREY / -7),
    "CMYK": (np.dstack([~DEEP, 0 * DEEP[..., 0]]), {"photometric": "separated"}, DEEP),
    "black ink": (np.dstack([0 * RGB, ~GREY]), {"photometric": "separated"}, np.dstack([GREY] * 3)),
    "four bands": (np.dstack([RGB, ALPHA]), {"extrasamples": ["unspecified"]}, np.dstack([RGB, ALPHA])),
    "ImageJ channels": (RGB.transpose(2, 0, 1), {"imagej": True, "metadata": {"axes": "CYX"}}, RGB),
    "OME channels": (DEEP.transpose(2, 0, 1)[:2], {"ome": True, "metadata": {"axes": "CYX"}}, DEEP[..., :2]),
}


@pytest.mark.parametrize("variety", TIFFS)
def test_tiff(path, variety):
    stored, options, expected = TIFFS[variety]
    tifffile.imwrite(path, stored, **options)
    assert_reads_as(path, expected)


def test_ycbcr_tiff_becomes_rgb_and_lab_is_refused(path):
    Image.fromarray(RGB).convert("YCbCr").save(path, "TIFF")
    assert_allclose(read_image(path), RGB, atol=3)
    tifffile.imwrite(path, RGB, compression="jpeg", compressionargs={"level": 100}, subsampling=(1, 1))
    assert_allclose(read_image(path), RGB, atol=4)
    tifffile.imwrite(path, RGB, photometric="cielab")
    with pytest.raises(ValueError, match="CIELAB"):
        read_image(path)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
def test_exif_orientation(path, kind, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(RGB).save(path, kind, exif=exif)
    with path.open("rb") as stream:
        assert_reads_as(path, np.asarray(ImageOps.exif_transpose(Image.open(stream))))
    assert read_image(path).shape[:2] == (SHAPE if orientation < 5 else SHAPE[::-1])


@pytest.mark.parametrize("image", [GREY, RGB], ids=["grey", "rgb"])
@pytest.mark.parametrize("kind", ["PNG", "TIFF", "WEBP"])
def test_alpha_is_dropped_and_transparent_pixels_are_masked(path, kind, image):
    Image.fromarray(np.dstack([image, ALPHA | 128])).save(path, kind, lossless=True)
    assert_reads_as(path, image)
    Image.fromarray(np.dstack([image, ALPHA])).save(path, kind, lossless=True)
    assert_array_equal(lbp(read_image(path)), lbp(image, mask=ALPHA))


def test_transparent_colour_and_turned_alpha(path):
    for image in (Image.fromarray(GREY), Image.fromarray(GREY).convert("P")):
        image.save(path, "PNG", transparency=int(GREY[0, 0]))
        assert_array_equal(read_image(path).mask, GREY[0, 0] == GREY)
    tifffile.imwrite(path, np.dstack([RGB, np.triu(ALPHA)]), extratags=[(274, "H", 1, 6)])
    assert_array_equal(read_image(path).mask[..., 2], np.rot90(np.triu(ALPHA), -1) == 0)


def test_premultiplied_alpha_is_divided_out(path):
    tifffile.imwrite(path, np.dstack([RGB // 3, np.full(SHAPE, 85, np.uint8)]), extrasamples=["assocalpha"])
    assert_reads_as(path, RGB // 3 * 3)


def test_several_pages_are_refused_unless_one_is_picked(path):
    Image.fromarray(GREY).save(path, "TIFF", save_all=True, append_images=[Image.fromarray(RGB)])
    with pytest.raises(ValueError, match=r"2 pages.*page=0"):
        read_image(path)
    assert_reads_as(path, RGB, page=1)
    with pytest.raises(ValueError, match="page=2 is out of range"):
        read_image(path, page=2)


def test_a_stack_with_one_page_header_is_not_taken_for_one_page(path):
    stack = np.stack([GREY] * 5)
    tifffile.imwrite(path, stack, imagej=True, truncate=True, metadata={"axes": "ZYX"})
    with pytest.raises(ValueError, match="5 pages"):
        read_image(path)
    tifffile.imwrite(path, stack, metadata=None)
    path.write_bytes(path.read_bytes()[: 2 * GREY.size])
    with pytest.raises(ValueError, match="cut short"):
        read_image(path)


def test_a_preview_is_not_a_page(path):
    with tifffile.TiffWriter(path) as tiff:
        tiff.write(GREY[::4, ::4], subfiletype=1)
        tiff.write(GREY)
    assert_reads_as(path, GREY)


@pytest.mark.parametrize("kind", ["PNG", "WEBP"])
def test_animations_are_refused(path, kind):
    Image.fromarray(RGB).save(path, kind, save_all=True, append_images=[Image.fromarray(~RGB)])
    with pytest.raises(ValueError, match="2 frames"):
        read_image(path)


def test_joined_netpbm_images_are_refused(path):
    path.write_bytes(2 * b"P5 2 1 255\nab")
    with pytest.raises(ValueError, match="several images"):
        read_image(path)


@pytest.mark.parametrize("lenient_pillow", [False, True])
@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TIFF", "LZW", "BMP", "PPM", "WEBP"])
def test_a_file_cut_anywhere_is_refused_by_name(path, monkeypatch, caplog, kind, lenient_pillow):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", lenient_pillow)
    if kind == "LZW":
        tifffile.imwrite(path, RGB, compression="lzw", rowsperstrip=8)
    else:
        Image.fromarray(RGB).save(path, kind)
    whole = path.read_bytes()
    for length in (*range(40), *range(40, len(whole) - 25, 97)):
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match=f"cannot read .*{path.name}"):
            read_image(path)
    assert not caplog.text


def test_a_jpeg_is_judged_by_its_picture_and_not_by_its_thumbnail_or_trailer(path):
    thumbnail = imagecodecs.jpeg8_encode(GREY[:8, :8])
    Image.fromarray(RGB).save(path, "JPEG", comment=thumbnail)
    whole, expected = path.read_bytes(), np.asarray(Image.open(path))
    path.write_bytes(whole + thumbnail + b"as phones append")
    assert_array_equal(read_image(path), expected)
    path.write_bytes(whole[:-200])
    with pytest.raises(ValueError, match="cut short"):
        read_image(path)


def test_a_12_bit_jpeg_keeps_its_depth(path):
    deep = GREY.astype(np.uint16) * 16
    path.write_bytes(imagecodecs.jpeg8_encode(deep, level=100, bitspersample=12))
    assert np.abs(read_image(path) - deep.astype(int)).max() < 16


def test_a_changed_byte_in_a_png_is_noticed(path):
    data = bytearray(imagecodecs.png_encode(GREY, level=0))
    data[len(data) // 2] ^= 1
    path.write_bytes(data)
    with pytest.raises(ValueError, match="damaged"):
        read_image(path)


def test_what_is_not_an_image_is_named(tmp_path):
    (tmp_path / "notes.png").write_text("hello")
    for name, reason in [("notes.png", "not a PNG"), ("absent.png", "No such file"), ("", "not a file")]:
        with pytest.raises(ValueError, match=f"{name}: .*{reason}"):
            read_image(tmp_path / name)


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TIFF", "BMP", "PPM"])
def test_the_pixel_limit_is_checked_on_the_header(path, kind):
    Image.fromarray(GREY).save(path, kind)
    size, huge = {
        "PNG": (struct.pack(">II", 61, 45), struct.pack(">II", 50_000, 50_000)),
        "JPEG": (struct.pack(">HH", 45, 61), struct.pack(">HH", 50_000, 50_000)),
        "BMP": (struct.pack("<II", 61, 45), struct.pack("<II", 50_000, 50_000)),
    }.get(kind, (b"61 45", b"50000 50000"))
    path.write_bytes(path.read_bytes().replace(size, huge, 1))
    if kind == "TIFF":
        with tifffile.TiffFile(path, mode="r+") as tiff:
            for tag in ("ImageWidth", "ImageLength"):
                tiff.pages[0].tags[tag].overwrite(50_000)
    with pytest.raises(ValueError, match=r"50000x50000.*limit of 1,073,741,824"):
        read_image(path)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TIFF", "BMP", "PPM"])
def test_pillows_own_limit_is_neither_applied_nor_changed(path, monkeypatch, kind):
    Image.fromarray(GREY).save(path, kind)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert read_image(path).shape == SHAPE
    assert Image.MAX_IMAGE_PIXELS == 100


def test_threads_read_at_once(tmp_path):
    paths = [tmp_path / f"{index}.{suffix}" for index, suffix in enumerate(["png", "tif", "bmp", "ppm"] * 10)]
    for index, path in enumerate(paths):
        Image.fromarray(RGB + index).save(path)
    with ThreadPoolExecutor(8) as pool:
        assert_array_equal(list(pool.map(read_image, paths)), [RGB + index for index in range(40)])


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "BMP"])
def test_labels_are_a_colour_palettes_indices_but_a_grey_palettes_values(path, kind):
    image = Image.fromarray(GREY % 3)
    image.putpalette([0, 0, 0, 255, 0, 0, 0, 0, 255])
    image.save(path, kind)
    assert_array_equal(read_labels(path), GREY % 3, strict=True)
    image.putpalette([9, 9, 9, 0, 0, 0, 5, 5, 5])
    image.save(path, kind)
    assert_array_equal(read_labels(path), np.array([9, 0, 5])[GREY % 3])


def test_labels_keep_their_numbers_or_are_refused(path):
    path.write_bytes(b"P2 3 1 5\n0 2 5")
    assert read_labels(path).tolist() == [[0, 2, 5]]
    Image.fromarray(np.dstack([GREY, GREY, GREY, ALPHA])).save(path, "PNG")
    assert_array_equal(read_labels(path), GREY & ALPHA, strict=True)
    for image, kind, reason in [(RGB, "PNG", "in colour"), (GREY, "JPEG", "JPEG")]:
        Image.fromarray(image).save(path, kind)
        with pytest.raises(ValueError, match=reason):
            read_labels(path)


def test_image_files(tmp_path):
    names = ["a/1.PNG", "a/2.Jpeg", "b.tif/3.bmp", "c.webp"]
    for name in [*names, "a/._1.png", ".cache/4.png", "a/notes.txt"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert image_files(tmp_path) == [tmp_path / name for name in names]
    with pytest.raises(ValueError, match=r"cannot list .*absent"):
        image_files(tmp_path / "absent")


@pytest.mark.skipif(os.name == "nt", reason="links need privileges on Windows")
def test_image_files_follows_links_but_not_in_circles(tmp_path):
    for name in ("store", "set"):
        (tmp_path / name).mkdir()
    (tmp_path / "store/1.png").touch()
    (tmp_path / "set/oak").symlink_to(tmp_path / "store")
    (tmp_path / "set/again").symlink_to(tmp_path / "set")
    assert image_files(tmp_path / "set") == [tmp_path / "set/oak/1.png"]
