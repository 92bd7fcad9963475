"""Folders as people really have them: mixed kinds, small images, masks and damaged files."""

from functools import partial

import numpy as np
import pytest
from PIL import Image

from tests.experiments import class_folders, save
from tests.images import texture
from texcore import datasets, evaluation

PROTOCOLS = [evaluation.scale_invariance, evaluation.sweep, partial(evaluation.few_shot, draws=3)]


def tiles(shape):
    sheets = [texture((shape[0], 3 * shape[1], *shape[2:]), name) for name in ("gravel", "grass")]
    return [tile for sheet in sheets for tile in np.hsplit(sheet, 3)]


def labelled(images):
    return datasets.Dataset(images, list("aaabbb"), {"scale": [1] * 6})


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("grey_one", [0, 4])
def test_grey_images_among_colour_ones_make_all_grey(protocol, grey_one):
    colour = tiles((32, 32, 3))
    grey = [np.asarray(Image.fromarray(image).convert("L")) for image in colour]
    mixed = [grey[index] if index == grey_one else colour[index] for index in range(6)]
    means = {"mixed": [], "grey": []}
    for kind, images in (("grey", grey), ("mixed", mixed)):
        result = protocol(labelled(images), lambda image, seen=means[kind]: seen.append(image.mean()) or [1])
    assert sorted(means["mixed"]) == pytest.approx(sorted(means["grey"]), abs=0.05)
    assert "1 of 6 images are grey, so the others were made grey too." in result.notes
    assert protocol(labelled(mixed), "lbp").outcomes[0].length == 59


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_default_row_that_the_images_are_too_small_for_is_left_out_and_a_chosen_one_refuses(protocol):
    data = labelled([*tiles((140, 140))[:5], tiles((64, 64))[5]])
    result = protocol(data)
    assert result.descriptors == ["lbp", "blobs", "scale_ladder"]
    assert any(note.startswith("Left out car") and "pyramid_levels" in note for note in result.notes)
    assert "image 5" in " ".join(result.notes)
    with pytest.raises(ValueError, match=r"car: image .*too small"):
        protocol(data, ["lbp", "car"])


def test_no_row_left_names_the_cause():
    with pytest.raises(ValueError, match=r"no descriptor.*Left out car"):
        evaluation.sweep(labelled(tiles((8, 8))), evaluation.Method("car", "car", optional=True))


@pytest.mark.parametrize("protocol", PROTOCOLS[1:])
def test_a_damaged_file_is_met_before_any_feature_is_extracted(tmp_path, protocol):
    (class_folders(tmp_path) / "gravel" / "2.png").write_text("not a picture")
    with pytest.raises(ValueError, match=r"cannot read .*2\.png"):
        protocol(tmp_path, lambda image: pytest.fail("work began"))


def test_a_manifests_masks_are_honoured(tmp_path):
    # The left halves tell the classes apart, and the right halves mislead.
    save(tmp_path / "left.png", np.array([[255, 0]], np.uint8))
    rows = ["path,label,scale,mask"]
    for index, pixels in enumerate([(0, 0), (1, 200), (9, 0), (10, 200)]):
        save(tmp_path / f"{index}.png", np.array([pixels], np.uint8))
        rows.append(f"{index}.png,{'aabb'[index]},1,left.png")
    for text, accuracy in (("\n".join(rows), 100), ("\n".join(rows).replace("left.png", ""), 0)):
        (tmp_path / "m.csv").write_text(text)
        result = evaluation.scale_invariance(
            tmp_path / "m.csv", lambda image, mask=True: np.mean(image, where=mask)
        )
        assert result.accuracy.tolist() == [[accuracy]]


def test_a_class_folder_without_a_known_image_type_is_noted(tmp_path):
    (class_folders(tmp_path) / "oak").mkdir()
    (tmp_path / "oak" / "1.docx").touch()
    assert "'oak'" in datasets.load(tmp_path).notes[0]


def test_the_heading_counts_photographs_and_copies():
    result = evaluation.sweep(labelled(tiles((32, 32))), np.std, changes="gain")
    assert result.heading == "images (synthetic): 18 copies of 6 images, 2 classes"
