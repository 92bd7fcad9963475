"""The DINOv2 network as a descriptor."""

import os
import threading
from functools import lru_cache
from importlib.util import find_spec
from reprlib import repr as brief
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from texcore._algorithms.entry import Entry, Options, declare
from texcore._algorithms.fill import mirror_outside
from texcore._core.arrays import Doubles, Floats, ValueRange
from texcore._core.gate import admit
from texcore._core.picture import Picture

# The only models that are ever downloaded, since a saved file can name one, and their tokens' lengths.
_OFFICIAL = {
    "facebook/dinov2-small": 384,
    "facebook/dinov2-base": 768,
    "facebook/dinov2-large": 1024,
    "facebook/dinov2-giant": 1536,
}
_SIDE = 224
_SMALLEST_SIDE = 14  # one patch
_IMAGENET_MEAN, _IMAGENET_STD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)[
    ..., None, None
]
# PyTorch uses every core for one image, so a batch's threads take turns.
_LOCK = threading.Lock()


class _MissingExtra(ImportError, ValueError):
    """An ImportError that the commands report as they do any wrong option."""


def dinov2(
    image: ArrayLike,
    *,
    model: str | os.PathLike[str] = "facebook/dinov2-small",
    value_range: ValueRange | None = None,
    mask: ArrayLike | None = None,
) -> Doubles:
    """Features from the pretrained DINOv2 network. It needs ``pip install 'texcore[networks]'``.

    The image, grey or RGB, is resized to 224x224 and run on the CPU, with PyTorch's own number of threads.

    Parameters
    ----------
    image : (H, W) or (H, W, 3) array_like
        The pixels. The smallest side is 14.
    model : str or path, optional
        ``"facebook/dinov2-small"``, ``-base``, ``-large`` or ``-giant``, which is downloaded from the Hugging
        Face hub on first use. Any other DINOv2 model is given as a folder with ``config.json`` and
        safetensors weights, so a saved file cannot cause another download. No code from a model is run.
    value_range : (float, float), optional
        The values of black and white. By default (0, 255) for uint8, (0, 1) for values within that, and
        otherwise the image's own extremes.
    mask : (H, W) array_like, optional
        Non-zero where pixels count. The region is mirrored in its outline to fill its bounding box.

    Returns
    -------
    (n_features,) ndarray of float64
        The class token and then the mean of the patch tokens, each of unit length: 768 values from the small
        model. Compared by ``"cosine"``.

    References
    ----------
    .. [1] M. Oquab et al., "DINOv2: Learning robust visual features without supervision", Transactions on
       Machine Learning Research, 2024.

    Examples
    --------
    >>> from skimage import data
    >>> texcore.features.dinov2(data.gravel()).shape  # doctest: +SKIP
    (768,)
    """
    model = _checked(model)
    picture = admit(image, mask, value_range=value_range)
    picture.require_side(_SMALLEST_SIDE, "dinov2")
    if len(picture.planes) not in (1, 3):
        raise ValueError(f"image has {len(picture.planes)} channels, but dinov2 takes 1 or 3; pick some")
    if value_range is None and np.asarray(image).dtype == np.uint8:
        value_range = (0, 255)
    tokens = _tokens(model, _network_input(picture, value_range)).astype(np.float64)
    parts = np.array([tokens[0], tokens[1:].mean(axis=0)])
    unit: Doubles = parts / np.linalg.norm(parts, axis=1, keepdims=True)
    return unit.ravel()


def _checked(model: str | os.PathLike[str]) -> str:
    if not isinstance(model, (str, os.PathLike)):
        raise TypeError(f"model={brief(model)} must be a name, such as 'facebook/dinov2-base', or a folder")
    if not (find_spec("torch") and find_spec("transformers")):
        raise _MissingExtra("dinov2 needs PyTorch and transformers; run pip install 'texcore[networks]'")
    if model in _OFFICIAL:
        return str(model)
    if not os.path.isfile(os.path.join(model, "config.json")):
        raise ValueError(
            f"model={os.fspath(model)!r} is not a folder with a config.json, nor one of "
            f"{', '.join(_OFFICIAL)}; download any other model to a folder"
        )
    return os.path.abspath(model)


def _network_input(picture: Picture, value_range: ValueRange | None) -> Floats:
    from PIL import Image

    if value_range is None:
        low, high = float(picture.planes.min()), float(picture.planes.max())
        black, white = picture.stored_range((0, 1))
        if black <= low and high <= white:
            low, high = black, white
    else:
        low, high = picture.stored_range(value_range)
    # An offset is taken out before the values are rounded to float32.
    planes = np.array([(plane - np.float64(low)).astype(np.float32) for plane in picture.planes])
    planes *= 1 / (high - low or 1)
    planes.clip(0, 1, out=planes)
    if picture.mask is not None:
        mirror_outside(planes, picture.mask)
    resized = [Image.fromarray(plane).resize((_SIDE, _SIDE), Image.Resampling.BICUBIC) for plane in planes]
    normalised: Floats = (np.array(resized).clip(0, 1) - _IMAGENET_MEAN) / _IMAGENET_STD
    return normalised


def _tokens(model: str, pixels: Floats) -> Floats:
    with _LOCK:
        import torch

        network = _network(model)
        with torch.inference_mode():
            tokens: Floats = network(pixel_values=torch.from_numpy(pixels[None])).last_hidden_state[0].numpy()
    return tokens


@lru_cache(maxsize=2)
def _network(model: str) -> Any:
    """Call it under the lock."""
    from transformers import Dinov2Model
    from transformers.utils import logging

    had_bars = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()  # they would break into a command's own
    try:
        network, report = Dinov2Model.from_pretrained(model, use_safetensors=True, output_loading_info=True)
    except Exception as error:  # the hub, safetensors and PyTorch each have errors of their own
        reason = str(error).partition("\n")[0]
        raise ValueError(f"cannot load model={model!r}: {reason}") from error
    finally:
        if had_bars:
            logging.enable_progress_bar()
    if report["missing_keys"] or network.config.model_type != "dinov2":
        raise ValueError(f"model={model!r} is not a whole DINOv2 model; its features would be random")
    return network.float().eval()


def _names(settings: Options, channels: int) -> list[str]:
    with _LOCK:
        length = _OFFICIAL.get(settings["model"]) or _network(_checked(settings["model"])).config.hidden_size
    return [f"dinov2_{part}{index}" for part in ("class", "patch") for index in range(length)]


declare(
    Entry(
        dinov2,
        "Tokens of the pretrained DINOv2 network",
        _names,
        "cosine",
        checks=[_checked],
        extra="networks",
    )
)
