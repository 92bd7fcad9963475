"""The Dataset type."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from texcore._batch import Images, Overlays, Source
from texcore._core.arrays import Array
from texcore.datasets._headings import as_columns
from texcore.datasets._values import Value, as_value, distinct, listing, names_column


@dataclass(frozen=True)
class ScalePlan:
    """A database's customary scale experiment.

    Attributes
    ----------
    train : number or str
        The training scale.
    tests : tuple
        The test scales.
    classes : tuple of str or None
        The classes that take part, if not all do.
    full_size : tuple
        The scales at which every image has the full size, where others do not.
    """

    train: Value
    tests: tuple[Value, ...]
    classes: tuple[str, ...] | None = None
    full_size: tuple[Value, ...] = ()


class Dataset:
    """Images with a label each, and any columns of conditions. Files are read when they are indexed.

    Parameters
    ----------
    images : iterable of arrays or paths
        The images.
    labels : iterable
        The class of each. They become strings; NaN, None and blanks are refused.
    conditions : mapping, optional
        Columns with a value for each image. Protocols understand `scale`, `viewpoint`, `illumination`,
        `condition` (viewpoint and light as one value), `split` (train or test) and `group` (a specimen or
        source photograph, which is never on both sides of a test). A heading such as `Patient ID` or
        `specimen` also gives the groups.
    masks : array, path or list, optional
        One mask for all images, or a mask or None for each. An image that has one comes as a masked array.
    name : str, optional
        What messages and reports call it.
    synthetic : bool, optional
        Whether the images were drawn or altered, which reports then say.
    plan : ScalePlan, optional
        The customary scale experiment.
    notes : iterable of str, optional
        Remarks for reports.

    Attributes
    ----------
    images : sequence of arrays
        Each is read or drawn when it is indexed.
    labels : array of str
        The class of each image.
    conditions : dict of arrays
        The columns.

    Examples
    --------
    >>> data = Dataset([np.eye(8)] * 4, ["oak", "oak", "ash", "ash"], {"scale": [1, 2, 1, 2]})
    >>> data.classes, len(data.subset(scale=2)), data.images[0].shape
    (['ash', 'oak'], 2, (8, 8))
    """

    def __init__(
        self,
        images: Iterable[Source],
        labels: Iterable[Any],
        conditions: Mapping[str, Iterable[Any]] | None = None,
        *,
        masks: Overlays = None,
        name: str = "images",
        synthetic: bool = False,
        plan: ScalePlan | None = None,
        notes: Iterable[str] = (),
    ) -> None:
        self.images = Images(images, masks)
        if not all(names := self.images.names):
            self.images = Images(self.images, names=[name or f"image {k}" for k, name in enumerate(names)])
        self.labels: Array = names_column("labels", labels)
        self.conditions, remarks = as_columns(conditions or {})
        self.name, self.synthetic, self.plan, self.notes = name, synthetic, plan, (*notes, *remarks)
        for key, column in {"labels": self.labels, **self.conditions}.items():
            if column.shape != (len(self.images),):
                raise ValueError(f"{key} has shape {column.shape}; give one for each of {len(self)} images")
        if not len(self):
            raise ValueError(f"{name} has no images")

    def __len__(self) -> int:
        return len(self.images)

    def __repr__(self) -> str:
        conditions = f"; {listing(self.conditions)}" if self.conditions else ""
        return f"<Dataset {self.name!r}: {len(self)} images, {len(self.classes)} classes{conditions}>"

    @cached_property
    def paths(self) -> list[Path] | None:
        """The file of each image, or None unless all are files."""
        paths = self.images.paths
        return None if paths is None else list(map(Path, paths))

    @property
    def photographs(self) -> Array:
        """A number for each image. Synthetic copies of one photograph share theirs."""
        if self.synthetic and "photograph" in self.conditions:
            return self.conditions["photograph"]
        return np.arange(len(self))

    @property
    def classes(self) -> list[str]:
        """The labels, once each, in alphabetical order."""
        return [str(label) for label in np.unique(self.labels)]

    def column(self, name: str) -> Array:
        """Give a column.

        Parameters
        ----------
        name : str
            A condition, or `"label"`, in any letter case.

        Returns
        -------
        array
            Its value for each image.

        Examples
        --------
        >>> data = Dataset([np.eye(8)] * 3, ["oak", "oak", "ash"], {"scale": [2, 1, 2]})
        >>> data.column("Scale")
        array([2, 1, 2])
        """
        columns = {"label": self.labels} | {key.casefold(): cells for key, cells in self.conditions.items()}
        if name.casefold() not in columns:
            raise ValueError(
                f"{self.name} has no {name!r} column, only {listing(columns)}; a manifest can supply one"
            )
        return columns[name.casefold()]

    def values(self, name: str) -> list[Value]:
        """List the values of a column.

        Parameters
        ----------
        name : str
            A condition, or `"label"`, in any letter case.

        Returns
        -------
        list
            Each value once, in ascending order.

        Examples
        --------
        >>> data = Dataset([np.eye(8)] * 3, ["oak", "oak", "ash"], {"scale": [2, 1, 2]})
        >>> data.values("scale")
        [1, 2]
        """
        return distinct(self.column(name))

    def matches(self, conditions: Mapping[str, Any]) -> Array:
        """Tell which images meet some conditions.

        Parameters
        ----------
        conditions : mapping
            For each column, a value or several.

        Returns
        -------
        array of bool
            True where every column has one of its values.

        Examples
        --------
        >>> data = Dataset([np.eye(8)] * 3, ["oak", "oak", "ash"], {"scale": [2, 1, 2]})
        >>> data.matches({"scale": 2, "label": "oak"}).tolist()
        [True, False, False]
        """
        chosen = np.ones(len(self), bool)
        for name, wanted in conditions.items():
            several = isinstance(wanted, Iterable) and not isinstance(wanted, str)
            values = [self.value(name, value) for value in (wanted if several else [wanted])]
            chosen &= np.isin(self.column(name), values)
        return chosen

    def value(self, name: str, wanted: Any) -> Value:
        """Give a value as a column spells it.

        Parameters
        ----------
        name : str
            A condition, or `"label"`, in any letter case.
        wanted : number or str
            A value that some image must have.

        Returns
        -------
        number or str
            The column's own value.

        Examples
        --------
        >>> data = Dataset([np.eye(8)] * 3, ["oak", "oak", "ash"], {"scale": [2, 1, 2]})
        >>> data.value("scale", "2.0")
        2
        """
        known = self.values(name)
        for spelling in (wanted, str(wanted), as_value(wanted), str(as_value(wanted))):
            if spelling in known:
                return known[known.index(spelling)]
        raise ValueError(f"{self.name} has no image with {name}={wanted}; it has {listing(known)}")

    def subset(self, classes: Iterable[str] | None = None, **conditions: Any) -> "Dataset":
        """Choose images by class and condition.

        Parameters
        ----------
        classes : iterable of str, optional
            The classes to keep; by default all.
        **conditions
            For each column, a value or several.

        Returns
        -------
        Dataset
            The images that meet all of them.

        Examples
        --------
        >>> data = Dataset([np.eye(8)] * 3, ["oak", "oak", "ash"], {"scale": [2, 1, 2]})
        >>> len(data.subset(["oak"], scale=[1, 2]))
        2
        """
        wanted = conditions if classes is None else {"label": classes, **conditions}
        chosen = self.matches(wanted)
        if not chosen.any():
            raise ValueError(f"{self.name} has no image that meets all of {wanted}")
        return self.take(np.flatnonzero(chosen))

    def take(self, indices: ArrayLike) -> "Dataset":
        """Choose images by position.

        Parameters
        ----------
        indices : array_like
            Indices, or a boolean for each image.

        Returns
        -------
        Dataset
            Those images, in that order.

        Examples
        --------
        >>> data = Dataset([np.eye(8)] * 3, ["oak", "oak", "ash"], {"scale": [2, 1, 2]})
        >>> data.take([2]).classes
        ['ash']
        """
        rows = np.arange(len(self))[np.asarray(indices)]
        part = Dataset(
            self.images[rows],
            self.labels[rows],
            name=self.name,
            synthetic=self.synthetic,
            plan=self.plan,
            notes=self.notes,
        )
        part.conditions = {key: column[rows] for key, column in self.conditions.items()}
        return part
