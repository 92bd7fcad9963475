"""Draw docs/images/scale.png: `python -m bench.zoom_figure KTH_TIPS_FOLDER`."""

import sys

from texcore import evaluation

NAMES = ["scale_ladder", "blobs", "affine_regions", "car", "gabor", "lbp"]

if __name__ == "__main__":
    figure = evaluation.scale_invariance(sys.argv[1], NAMES).plot()
    figure.suptitle("Grey KTH-TIPS, trained at one distance")
    figure.axes[0].set(xlabel="Zoom of the test images", xticklabels=[1, 1.19, 1.41, 1.68, 2])
    figure.savefig("docs/images/scale.png", dpi=130)
