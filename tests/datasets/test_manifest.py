import random

import pytest

from tests.experiments import save
from texcore import datasets

CLEAN = "path,label,scale,tilt\nimg/a.png,oak,1,0\nimg/b.png,oak,1.5,30\nimg/c.png,frêne,1,0\n"


@pytest.fixture
def load(tmp_path):
    for name in "abc":
        save(tmp_path / "img" / f"{name}.png")

    def write_and_load(text, encoding="utf-8"):
        (tmp_path / "m.csv").write_bytes(text.encode(encoding))
        return datasets.load(tmp_path / "m.csv")

    return write_and_load


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        "sep=;\n" + CLEAN.replace(",", ";").replace("1.5", "1,5"),
        "Wood samples, spring,,\n,,,\n" + CLEAN.replace("\n", "\n,,,\n\n"),
        CLEAN.replace("\n", ",,\n"),
        "," + CLEAN.replace("\n", "\n,"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("path,label,scale,tilt", "File Name,CLASS,Scale,Tilt"),
        CLEAN.replace("/", "\\").replace(",1,", ",1.00,"),
        CLEAN.replace("oak", '"oak"').replace("ê", "e\u0302"),
        CLEAN.replace("img/c", "path,label,scale,tilt\nimg/c"),
    ],
)
def test_manifests_as_spreadsheets_save_them(load, tmp_path, text):
    data = load(text)
    assert data.paths == [tmp_path / "img" / f"{name}.png" for name in "abc"]
    assert data.labels.tolist() == ["oak", "oak", "frêne"]
    conditions = {name: column.tolist() for name, column in data.conditions.items()}
    assert conditions == {"scale": [1, 1.5, 1], "tilt": [0, 30, 0]}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("b.png", "x.png", r"line 3 lists 'img/x.png', but there is no file"),
        ("b.png", "../img/a.png", "lines 2 and 3 both list"),
        ("img/b.png", "", "line 3 has no path"),
        ("oak,1.5", ",1.5", "line 3 has no label"),
        ("oak,1.5", "#N/A,1.5", "line 3 has no label"),
        (CLEAN, "path,label,patient\nimg/a.png,a,7\nimg/b.png,a,7.0\n", "'7' and line 3 '7.0'"),
        ("oak,1.5", "oak,", "line 3 has no scale"),
        ("oak,1.5", "Oak,1.5", "'oak' and line 3 'Oak'"),
        ("1.5", "#DIV/0!", "line 3 has the scale '#DIV/0!', but other scales are numbers"),
        ("1.5", "1,5", "line 3 has 5 cells under 4 headings"),
        ("1.5", '"1,500"', "write 1.500 or 1500"),
        ("tilt", "regions", "has a regions column"),
        ("path", "where", "no row has a 'path' heading"),
        ("label", "wood", "has no labels"),
        ("tilt", "Scale", "two columns are headed 'scale'"),
        (CLEAN, "path,label\n", "no rows"),
    ],
)
def test_a_faulty_manifest_gets_a_message_naming_the_cause(load, old, new, message):
    with pytest.raises(ValueError, match=message) as error:
        load(CLEAN.replace(old, new))
    assert "m.csv" in str(error.value)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_are_refused_not_guessed(load, encoding):
    with pytest.raises(ValueError, match="CSV UTF-8"):
        load(CLEAN, encoding)


def test_labels_and_groups_stay_text_and_named_scales_sort_naturally(load):
    data = load("path,label,group,scale\nimg/a.png,01,1.1,10x\nimg/b.png,1,1.10,5x\n")
    assert (data.classes, len(data.values("group")), data.values("scale")) == (["01", "1"], 2, ["5x", "10x"])


def test_a_condition_is_one_value_however_it_is_typed(load):
    data = load("path,label,illumination\nimg/a.png,a,TOP.\nimg/b.png,a,top\nimg/c.png,b,top\n")
    assert data.values("illumination") == ["top"]


def test_the_reader_alone_needs_neither_labels_nor_files(tmp_path):
    (tmp_path / "m.csv").write_text("path,mask\na.png,1.png\na.png,2.png\n")
    manifest = datasets.read_manifest(tmp_path / "m.csv", check_files=False)
    assert manifest == datasets.Manifest([tmp_path / "a.png"] * 2, None, {"mask": ["1.png", "2.png"]})


def test_a_mangled_manifest_loads_or_names_itself_in_a_value_error(load, tmp_path):
    generator = random.Random(0)
    pieces = [
        *',;\t|"\n\r\0\\/. -e0٣²\ufeff\x1b',
        "..",
        "1e99",
        "nan",
        "path",
        "label",
        "mask",
        "x" * 300,
        "",
    ]
    loaded = 0
    for _ in range(1500):
        text = CLEAN.replace(",", generator.choice(",;\t"))
        for _ in range(generator.randint(1, 3)):
            at = generator.randrange(len(text))
            text = text[:at] + generator.choice(pieces) + text[at + generator.choice([0, 0, 1, 5]) :]
        try:
            data = load(text)
        except ValueError as error:
            message = str(error)
        else:
            loaded, message = loaded + 1, "m.csv"
            assert all(path.is_file() for path in data.paths)
            assert all(data.labels)
            for name in data.conditions:
                assert sum(data.matches({name: [value]}).sum() for value in data.values(name)) == len(data)
        assert "m.csv" in message, text
    assert 150 < loaded < 1350
