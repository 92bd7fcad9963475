import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.images import PHOTOGRAPHS, disc, noise, texture
from texcore import Descriptor, Recognizer, features

IMAGE = texture((224, 224, 3))


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """A random network of one narrow layer, and the folder that it is saved in."""
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    torch.manual_seed(0)
    config = transformers.Dinov2Config(hidden_size=16, num_hidden_layers=1, num_attention_heads=2)
    network, folder = transformers.Dinov2Model(config).eval(), tmp_path_factory.mktemp("network")
    network.save_pretrained(folder)
    return network, folder


def test_gives_the_unit_class_token_and_mean_patch_token(tiny):
    import torch

    network, folder = tiny
    pixels = (IMAGE / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    with torch.no_grad():
        out = network(torch.tensor(pixels).float().permute(2, 0, 1)[None])
    parts = out.pooler_output[0], out.last_hidden_state[0, 1:].mean(0)
    expected = torch.cat([part / part.norm() for part in parts]).numpy()
    for image, options in (IMAGE, {}), (IMAGE / 255, {}), (IMAGE * 16.0 - 9, {"value_range": (-9, 4071)}):
        assert_allclose(features.dinov2(image, model=folder, **options), expected, atol=1e-5)


def test_grey_masks_and_threads(tiny):
    describe, grey = Descriptor("dinov2", model=tiny[1]), texture((90, 120))
    expected, inside = describe(grey), disc(grey.shape)
    assert len(describe.feature_names) == len(expected) == 32
    assert_array_equal(describe(np.dstack([grey] * 3)), expected)
    assert_array_equal(describe(np.where(inside, grey, noise(grey.shape)), inside), describe(grey, inside))
    assert_allclose(describe(grey * 3.0 + 1e9), describe(grey.astype(np.uint16) * 16), atol=1e-5)
    with ThreadPoolExecutor(3) as pool:
        assert_array_equal(list(pool.map(describe, [grey] * 3)), [expected] * 3)


def test_a_saved_model_answers_alike(tiny, tmp_path):
    images = [texture((64, 64), name) for name in PHOTOGRAPHS]
    model = Recognizer(f"dinov2:model={tiny[1]}").fit(images, PHOTOGRAPHS)
    model.save(tmp_path / "model.npz")
    assert Recognizer.load(tmp_path / "model.npz").predict(images).tolist() == list(PHOTOGRAPHS)


def test_only_whole_official_or_local_models_are_loaded(tiny, tmp_path):
    with pytest.raises(ValueError, match="download any other model to a folder"):
        Descriptor("dinov2:model=someone/network")
    tiny[0].save_pretrained(tmp_path, state_dict=dict(list(tiny[0].state_dict().items())[:3]))
    with pytest.raises(ValueError, match="not a whole DINOv2 model"):
        features.dinov2(IMAGE, model=tmp_path)


def test_without_the_extra_one_line_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ImportError, match=r"^dinov2 needs .*pip install 'texcore\[networks\]'$"):
        Descriptor("dinov2")
