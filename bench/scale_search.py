"""What `scale_search` gives each descriptor: `python -m bench.scale_search KTH_TIPS_FOLDER`."""

import sys

import numpy as np
from scipy import ndimage

from texcore import Descriptor, evaluation


def band_energies(image):
    """A function as a user might write it: the log energy in four octave bands, less their mean."""
    blurred = [ndimage.gaussian_filter(image.astype(float), sigma) for sigma in (0, 1, 2, 4, 8)]
    energies = np.log(np.var(np.diff(blurred, axis=0), axis=(1, 2)))
    return energies - energies.mean()


def main(data, *methods):
    for method in methods or ("lbp", "car", "blobs", "gabor", "glcm", "dtcwt", "own"):
        pair = [
            Descriptor(band_energies if method == "own" else method, scale_search=on) for on in (False, True)
        ]
        result = evaluation.scale_invariance(data, pair, train_scale=6, test_scales=[6, 5, 4, 3, 2])
        for name, row in zip(result.descriptors, result.accuracy, strict=True):
            print(f"| {name} | {' | '.join(f'{value:.1f}' for value in row)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
