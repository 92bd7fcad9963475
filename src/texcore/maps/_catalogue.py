"""Every per-pixel map, named once."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from texcore._algorithms.pulse_network import CONSTANTS
from texcore._core import options
from texcore._core.arrays import Array
from texcore.maps._car_surprise import car_surprise
from texcore.maps._gabor_energy import gabor_energy
from texcore.maps._glcm import glcm
from texcore.maps._label_blobs import label_blobs
from texcore.maps._lbp_codes import lbp_codes
from texcore.maps._lbp_histograms import lbp_histograms
from texcore.maps._local_density import local_density
from texcore.maps._pulses import pulses


@dataclass(frozen=True)
class MapEntry:
    """A map. The option `named_by` lists its bands, and it takes the options `further` as `**`."""

    function: Callable[..., Array]
    summary: str
    named_by: str | None = None
    further: Collection[str] = ()

    @property
    def defaults(self) -> dict[str, Any]:
        return options.defaults(self.function)

    def check(self, given: Iterable[str]) -> None:
        """Refuse an unknown option. The function checks the values."""
        options.known(f"the {self.function.__name__} map", given, [*self.defaults, *self.further])

    def bands(self, image: ArrayLike, /, **given: Any) -> tuple[Array, list[str]]:
        """The map as `(H, W, K)`, and a name for each band."""
        self.check(given)
        values = self.function(image, **given)
        values = values.reshape(*values.shape[:2], -1)
        bands = (self.defaults | given)[self.named_by] if self.named_by else range(values.shape[2])
        return values, [
            f"{self.function.__name__}_{band}" for band in ([bands] if isinstance(bands, str) else bands)
        ]


_ENTRIES = (
    MapEntry(glcm, "Haralick's features of the window around each pixel", named_by="features"),
    MapEntry(lbp_histograms, "The LBP histogram of the window around each pixel"),
    MapEntry(lbp_codes, "Each pixel's LBP code"),
    MapEntry(gabor_energy, "Mean Gabor magnitudes in the window around each pixel"),
    MapEntry(car_surprise, "How badly its neighbours predict each pixel"),
    MapEntry(local_density, "The exponent with which brightness accumulates around each pixel"),
    MapEntry(label_blobs, "The number of each pixel's blob"),
    MapEntry(pulses, "Whether each pixel's neuron fires at each step", further=CONSTANTS["pcnn"].keys()),
)
CATALOGUE = {entry.function.__name__: entry for entry in _ENTRIES}
