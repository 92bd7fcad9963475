"""The two kinds of thing that turn an image into a vector. Neither changes: `fitted` gives a new one."""

import copy
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from reprlib import repr as brief
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from texcore._algorithms.entry import Options
from texcore._core.arrays import Array, Doubles
from texcore._core.gate import MAX_CHANNELS, as_mask, as_pixels
from texcore.descriptor._catalogue import BUILT_IN, Plugin
from texcore.distances import DistanceLike


@dataclass(frozen=True)
class BuiltIn:
    """A function of `texcore.features` with the options that were given, and those that `fit` supplied."""

    name: str
    options: Options
    learned: dict[str, Array] = field(default_factory=dict)

    @property
    def function(self) -> Callable[..., Doubles]:
        return BUILT_IN[self.name].function

    @property
    def settings(self) -> dict[str, Any]:
        return {**BUILT_IN[self.name].defaults, **self.options}

    @property
    def distance(self) -> DistanceLike:
        return BUILT_IN[self.name].distance

    @property
    def takes_mask(self) -> bool:
        return BUILT_IN[self.name].takes_mask

    @property
    def learns(self) -> bool:
        return BUILT_IN[self.name].learn is not None

    def __call__(self, image: Any, mask: ArrayLike | None) -> Doubles:
        return self.function(image, **{**self.options, **self.learned}, **_mask_option(self, mask))

    def fitted(self, images: Sequence[Array], classes: Array, labelled: bool) -> Self:
        learn = BUILT_IN[self.name].learn
        return replace(self, learned=learn(images, classes, self.settings)) if learn else self

    def names(self, length: int | None) -> list[str] | None:
        """The names of `length` features, which tells the number of channels; by default a grey image's."""
        for channels in range(1, MAX_CHANNELS + 1):
            names = BUILT_IN[self.name].names(self.settings | self.learned, channels)
            if length in (None, len(names)):
                return names
        return None


@dataclass(frozen=True)
class Own:
    """A user's descriptor. `function` is the plugin's target, an instance of it, or the fitted copy."""

    plugin: Plugin
    options: Options
    function: Callable[..., Any]
    takes_mask: bool
    is_fitted: bool = False

    @property
    def name(self) -> str:
        return self.plugin.name

    @property
    def settings(self) -> dict[str, Any]:
        return dict(self.options)

    @property
    def learned(self) -> dict[str, Array]:
        return {}

    @property
    def distance(self) -> DistanceLike:
        own = getattr(self.function, "distance", None)  # a number there is the object's own business
        return self.plugin.distance or (own if isinstance(own, str) or callable(own) else "l2")

    @property
    def learns(self) -> bool:
        return callable(getattr(self.function, "fit", None))

    def __call__(self, image: Any, mask: ArrayLike | None) -> Doubles:
        if mask is not None or np.ma.is_masked(image):
            mask = as_mask(mask, image, as_pixels(image).shape[:2])
        options = {} if inspect.isclass(self.plugin.target) else self.options
        return _as_vector(self.name, self.function(np.asarray(image), **options, **_mask_option(self, mask)))

    def fitted(self, images: Sequence[Array], classes: Array, labelled: bool) -> Self:
        if not self.learns:
            return self
        twin = self.fresh()
        without_labels = not _accepts(twin.fit, images, classes) or not labelled
        if without_labels and _accepts(twin.fit, images):
            result = twin.fit(images)
        else:
            result = twin.fit(images, classes.copy())
        return replace(self, function=result if type(result) is type(twin) else twin, is_fitted=True)

    def fresh(self) -> Any:
        """A private object in the state in which the user gave it."""
        target = self.plugin.target
        if inspect.isclass(target):
            return target(**self.options)
        try:
            if (twin := copy.deepcopy(target)) is not target:
                return twin
        except (TypeError, copy.Error) as error:
            raise TypeError(
                f"{self.name} is fitted on a copy, but cannot be copied ({error}); pass its class instead"
            ) from error
        raise TypeError(f"{self.name} is fitted on a copy, but has only one instance; make it a class")

    def names(self, length: int | None) -> list[str] | None:
        given = self.plugin.feature_names
        given = getattr(self.function, "feature_names", None) if given is None else given
        if given is None:
            return [f"{self.name.rpartition('.')[2]}_{index}" for index in range(length or 0)]
        names = [str(name) for name in (given() if callable(given) else given)]
        if len(set(names)) < len(names) or length not in (None, len(names)):
            raise ValueError(
                f"{self.name} has {len(set(names))} different feature_names for {length or len(names)} "
                "features; give one for each"
            )
        return names


def extractor(method: str | Plugin, options: Options) -> BuiltIn | Own:
    """Check the options, and bind them."""
    if isinstance(method, str):
        BUILT_IN[method].check(options)
        return BuiltIn(method, options)
    function: Any = method.target
    if isinstance(function, partial) and hasattr(function.func, "fit"):
        raise TypeError(f"partial() hides the fit of {method.name}; give the options to Descriptor instead")
    try:
        if inspect.isclass(function):
            _bind(function, **options)
        elif options:
            _bind(function, "image", **options)
    except TypeError as error:
        raise TypeError(f"{method.name} cannot take the options given: {error}") from None
    if inspect.isclass(function):
        function = function(**options)
    if not callable(function):
        raise TypeError(f"{method.name} needs a method __call__(image) that returns the features")
    signature = _signature(function)
    return Own(method, options, function, signature is not None and "mask" in signature.parameters)


def _signature(function: Callable[..., Any]) -> inspect.Signature | None:
    try:
        return inspect.signature(function)
    except ValueError:  # some compiled functions have none
        return None


def _bind(function: Callable[..., Any], /, *arguments: Any, **options: Any) -> None:
    if signature := _signature(function):
        signature.bind(*arguments, **options)


def _accepts(function: Callable[..., Any], *arguments: Any) -> bool:
    try:
        _bind(function, *arguments)
    except TypeError:
        return False
    return True


def _mask_option(describe: BuiltIn | Own, mask: ArrayLike | None) -> dict[str, ArrayLike]:
    if mask is None:
        return {}
    if not describe.takes_mask:
        raise ValueError(
            f"{describe.name} takes no mask=, so it cannot leave out masked or transparent pixels; "
            "crop the image, or use a descriptor that takes one"
        )
    return {"mask": mask}


def _as_vector(name: str, result: Any) -> Doubles:
    """Check and copy what a user's function returned."""
    try:
        vector = np.atleast_1d(result)
    except ValueError:
        raise ValueError(f"{name} returned parts of unequal length; join them with np.concatenate") from None
    if vector.dtype.kind not in "uifb":
        raise TypeError(f"{name} returned {brief(result)}; it must return a vector of real numbers")
    if vector.ndim != 1 or not vector.size:
        raise ValueError(
            f"{name} returned shape {vector.shape}; it must return a 1-D vector, as ravel() gives"
        )
    if np.ma.is_masked(vector) or not np.isfinite(vector).all():
        raise ValueError(f"{name} returned NaN or infinity; features must be finite")
    return np.array(vector, np.float64)
