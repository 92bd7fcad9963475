import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

from tests.images import disc, texture
from texcore import features, maps
from texcore.descriptor import CATALOGUE
from texcore.io import read_image, write_image
from texcore.report import map_files

IMAGE = texture((130, 200))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(IMAGE).save("wood.png")
    Image.fromarray(disc(IMAGE.shape)).save("mask.png")
    return tmp_path


@pytest.fixture
def _no_picture(monkeypatch):
    monkeypatch.setattr(map_files, "write_picture", lambda *arguments: None)


def about(path):
    with tifffile.TiffFile(path) as tiff:
        return tiff.shaped_metadata[0]


def test_writes_the_values_and_a_picture(cli):
    done = cli("map", "wood.png", "-d", "glcm:window=9,features=contrast+entropy", "-o", "wood.tif")
    assert done.out == "wrote wood.tif (130x200 pixels, 2 bands) and wood.preview.png\n"
    assert_array_equal(
        read_image("wood.tif"), maps.glcm(IMAGE, 9, features=("contrast", "entropy")), strict=True
    )
    assert about("wood.tif").items() >= {"version": 1, "bands": ["glcm_contrast", "glcm_entropy"]}.items()
    colours = read_image("wood.preview.png")
    assert (np.ptp(colours, axis=2) > 50).mean() > 0.2
    assert_array_equal(read_image("wood.png"), IMAGE)
    assert cli("map", "wood.png", "-d", "glcm:features=asm", "-o", "wood.tif").status == 0
    assert about("wood.tif")["bands"] == ["glcm_asm"]


@pytest.mark.usefixtures("_no_picture")
@pytest.mark.parametrize("name", maps.CATALOGUE)
def test_every_per_pixel_map(cli, name):
    assert cli("map", "wood.png", "-d", name, "-o", "map.tif").status == 0
    assert_array_equal(read_image("map.tif").ravel(), getattr(maps, name)(IMAGE).ravel())


@pytest.mark.usefixtures("_no_picture")
@pytest.mark.parametrize("name", CATALOGUE)
def test_every_descriptor_is_tiled(cli, name):
    done = cli("map", "wood.png", "-d", name, "--step", 64, "-o", "map.tif")
    assert done.status == 0, done.err
    values, facts = tifffile.imread("map.tif"), about("map.tif")
    assert values.shape == (*((side - facts["tile"]) // 64 + 1 for side in IMAGE.shape), len(facts["bands"]))


def test_masked_tiles_are_nan(cli):
    arguments = "map wood.png -d lbp --tile 32 --step 16 --mask mask.png -o m.TIFF --picture m.png"
    assert cli(*arguments.split()).status == 0
    expected = maps.tiled(IMAGE, features.lbp, 32, 16, mask=disc(IMAGE.shape))
    assert_array_equal(read_image("m.TIFF"), expected.filled(np.nan))
    assert read_image("m.png").std() > 10


@pytest.mark.usefixtures("_no_picture")
def test_a_geotiffs_band_is_mapped_in_place_without_its_no_data(cli):
    heights = np.where(disc(IMAGE.shape), IMAGE, np.float32(-9999))
    tags = [(33550, "d", 3, (2, 2, 0)), (33922, "d", 6, (0, 0, 0, 100, 900, 0)), (42113, "s", 0, "-9999")]
    tifffile.imwrite("dem.tif", np.dstack([0 * heights, heights]), planarconfig="contig", extratags=tags)
    tifffile.imwrite("map.tif", IMAGE)
    arguments = "map dem.tif --channels 1 -d lbp --tile 32 --step 16 -o map.tif".split()  # noqa: SIM905
    assert "--force" in cli(*arguments).err
    assert cli(*arguments, "--force").status == 0
    expected = maps.tiled(IMAGE.astype("f4"), features.lbp, 32, 16, mask=disc(IMAGE.shape))
    assert_array_equal(tifffile.imread("map.tif"), expected.filled(np.nan))
    with tifffile.TiffFile("map.tif") as tiff:
        assert [tiff.pages[0].tags[code].value for code in (33550, 33922)] == [
            (32, 32, 0),
            (0, 0, 0, 116, 884, 0),
        ]


def test_a_folder_is_mapped_past_a_bad_file_and_its_maps_are_no_inputs(cli, folder):
    (folder / "set" / "oak").mkdir(parents=True)
    (folder / "wood.png").rename("set/oak/1.png")
    (folder / "set" / "bad.png").touch()
    arguments = "map", "set", "-d", "lbp_codes", "-o", "set"
    done = cli(*arguments)
    assert (done.status, "bad.png" in done.err) == (3, True)
    assert_array_equal(read_image("set/oak/1.map.tif"), maps.lbp_codes(IMAGE))
    (folder / "set" / "bad.png").unlink()
    done = cli(*arguments)
    assert (done.status, done.out) == (0, "wrote 1 map, each with a picture, to set\n")
    assert ("1.map.preview.png" in done.err, "1.map.tif" in done.err) == (True, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("wood.png -o wood.png", "is the input"),
        ("wood.png -o link.tif", "is the input"),
        ("wood.png -o map.tif --picture ./wood.png", "is the input"),
        ("wood.png -o map.tif --mask mask.png --picture mask.png", "is the input"),
        ("wood.png -o link.tif --force", "is the input"),
        ("wood.png -o scan.tif", "scan.preview.png exists and is no texcore map"),
        ("wood.png mask.png -o map.tif", "give -o a folder"),
        ("wood.png -o map.tif --channels red", "must be numbers"),
        ("wood.png -o map.jpg", "must end in .tif"),
        ("wood.png -o absent/map.tif", "folder that exists"),
        ("absent.png -o map.tif", "cannot read absent.png"),
        ("wood.png -o map.tif -d wood", "'lbp_codes'"),
        ("wood.png -o map.tif -d glcm:size=3", "no option 'size'; it takes window"),
        ("wood.png -o map.tif -d glcm:window=4", "window=4"),
        ("wood.png -o map.tif -d lbp_codes --tile 32", "leave out --tile"),
        ("wood.png -o map.tif -d lbp:points=16,mapping=none", "65,536 bands"),
        ("wood.png -o map.tif -d lbp --tile 500", "too small"),
    ],
)
def test_a_mistake_is_one_line_and_changes_no_file(cli, folder, arguments, message):
    (folder / "link.tif").hardlink_to("wood.png")
    with open("map.tif", "wb") as stream:
        write_image(stream, IMAGE, "map")
    (folder / "scan.preview.png").write_text("a photograph")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    done = cli("map", *arguments.split())
    assert (done.status, done.err.count("\n")) == (1, 1)
    assert message in done.err
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_a_full_disk_leaves_no_half_result(cli, folder, monkeypatch):
    def fail(*arguments):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(map_files, "write_picture", fail)
    assert cli("map", "wood.png", "-d", "lbp_codes", "-o", "map.tif").status == 1
    assert sorted(path.name for path in folder.iterdir()) == ["mask.png", "wood.png"]
