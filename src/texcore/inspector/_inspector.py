"""The public class."""

import math
import os
import warnings
from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from typing import Self

import numpy as np
from numpy.typing import NDArray

from texcore._batch import Images, Job, Overlays, Source
from texcore._core import options
from texcore._core.blas import one_blas_thread
from texcore.inspector import _model, _model_file, _threshold
from texcore.inspector._result import Inspection, pixel_map, report, surprise
from texcore.inspector._tiles import admitted, kind_of


class Inspector:
    """Learn a good surface from a few images, then find and outline its defects.

    Filter energies on four scales are compared with those of the good images, and a small network, trained on
    procedural surfaces alone, turns the differences into a map. Before `fit`, an image is compared with the
    rest of itself.

    Parameters
    ----------
    false_alarm_rate : float, optional
        The share of good images that may be called defective, from 0.0001 to 0.5. It can be set after `fit`.

    Examples
    --------
    >>> import numpy as np, skimage.data
    >>> gravel = skimage.data.gravel()
    >>> good = [piece for band in np.vsplit(gravel[:320], 5) for piece in np.hsplit(band, 4)]
    >>> inspector = Inspector().fit(good)
    >>> image = gravel[400:464, :128].copy()
    >>> inspector.inspect(image).defective
    False
    >>> image[30:33, 20:80] = 10
    >>> top, left, bottom, right = inspector.inspect(image).regions[0].box
    >>> top < 31 < bottom and left < 50 < right
    True
    """

    def __init__(self, false_alarm_rate: float = 0.05) -> None:
        self._model: _model.Model | None = None
        self.false_alarm_rate = false_alarm_rate

    def __repr__(self) -> str:
        state = f"fitted on {self.n_images}" if self._model else "not fitted"
        guess = ", a guess" if self.threshold_is_guess else ""
        return f"<Inspector, {state}: threshold {self.threshold:.3g}{guess}>"

    @property
    def false_alarm_rate(self) -> float:
        """The share of good images that may be called defective. Setting it sets `threshold` anew."""
        return self._rate

    @false_alarm_rate.setter
    def false_alarm_rate(self, rate: float) -> None:
        self._rate = _threshold.checked_rate(rate)
        self._given_threshold: float | None = None
        odds = _threshold.estimate(self._held_out_odds(), self._rate) + _threshold.margin(self.n_images)
        self._estimated_threshold = surprise(odds)

    @property
    def threshold(self) -> float:
        """The score above which an image is defective. Unless it is set, it follows `false_alarm_rate`."""
        return self._estimated_threshold if self._given_threshold is None else self._given_threshold

    @threshold.setter
    def threshold(self, threshold: float) -> None:
        self._given_threshold = options.number("threshold", threshold, 0, math.inf)

    @property
    def threshold_is_guess(self) -> bool:
        """Whether the good images are too few to show the false-alarm rate, so that it is extrapolated."""
        return self._given_threshold is None and self.n_images < _threshold.enough(self._rate)

    @property
    def n_images(self) -> int:
        """The number of good images."""
        return self._model.n_images if self._model else 0

    @property
    def good_scores(self) -> NDArray[np.float64]:
        """The scores of up to 200 good images, each from a model that had not seen it."""
        return np.logaddexp(0, self._held_out_odds())

    def fit(
        self,
        images: Iterable[Source],
        masks: Overlays = None,
        *,
        executor: Executor | None = None,
        progress: Callable[[int], None] | None = None,
    ) -> Self:
        """Learn what is normal from images without defects, and set the threshold.

        Parameters
        ----------
        images : iterable of arrays or paths
            One or more good images, of any sizes and depths but at one magnification.
        masks : array or path, or a list of them, optional
            Where pixels count: one mask for all the images, or one for each.
        executor : concurrent.futures.Executor, optional
            Where to read and describe the images; by default on this process's threads.
        progress : callable, optional
            Is given the number of images just done. Those that are held out are done twice.

        Returns
        -------
        Inspector
            This inspector, which has forgotten any earlier fit.

        Warns
        -----
        UserWarning
            If the threshold is a guess: a false-alarm rate of 5% takes 19 images to measure.
        """
        good = Images(images, masks)
        if not good:
            raise ValueError("images is empty; give at least one good image, or call inspect without fit")
        self._model = _model.fit(good, executor, progress)
        self.false_alarm_rate = self._rate
        if self.threshold_is_guess:
            warnings.warn(_threshold.guess_note(self.n_images, self._rate), stacklevel=2)
        return self

    @one_blas_thread()
    def inspect(self, image: Source, mask: Source | None = None) -> Inspection:
        """Score an image, and outline its defects.

        Parameters
        ----------
        image : (H, W) or (H, W, C) array, or path
            At least 16 pixels a side. Colour is reduced to grey if the good images were grey.
        mask : (H, W) array or path, optional
            Where pixels count.

        Returns
        -------
        Inspection
            The `score`, the verdict `defective`, the `map` and the `regions`.
        """
        kind, normals = self._model[:2] if self._model else (None, None)
        picture = admitted(*Job(image, mask=mask).read(), kind)
        odds = _model.cell_odds(picture, kind or kind_of(picture), normals)
        return report(pixel_map(odds, picture), self.threshold)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to a file, which holds no pickle.

        Parameters
        ----------
        path : path
            The file, usually ending in `.npz`.
        """
        if self._model is None:
            raise ValueError("this Inspector is not fitted, so there is nothing to save; call fit first")
        _model_file.save(path, self._model, self._rate, self._given_threshold)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a model.

        Parameters
        ----------
        path : path
            A file from `save` or from `texcore inspect --save`.

        Returns
        -------
        Inspector
            It gives the same results as the one that was saved.
        """
        inspector = cls()
        inspector._model, inspector.false_alarm_rate, inspector._given_threshold = _model_file.load(path)
        return inspector

    def _held_out_odds(self) -> NDArray[np.float64]:
        return self._model.peaks.astype(np.float64) if self._model else np.empty(0)
