kernels += files(
  'box_ranges.pyx',
  'boxes.pyx',
  'density.pyx',
  'multifractal.pyx',
  'templates.pyx',
  'variogram.pyx',
)
