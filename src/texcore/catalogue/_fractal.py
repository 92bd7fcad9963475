from texcore.catalogue._entry import Entry
from texcore.features._fractal_dimension import fractal_dimension, fractal_dimension_names
from texcore.features._multifractal import multifractal, multifractal_names
from texcore.features._orientation_fractal import orientation_fractal, orientation_fractal_names

ENTRIES = (
    Entry(fractal_dimension, "Box-counting dimension and lacunarity", fractal_dimension_names, "l1_std"),
    Entry(
        multifractal, "Multifractal spectra of intensity, gradient and Laplacian", multifractal_names, "l1"
    ),
    Entry(orientation_fractal, "Box dimensions of orientation templates", orientation_fractal_names, "l2"),
)
