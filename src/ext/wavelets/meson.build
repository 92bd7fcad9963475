kernels += files(
  'dual_tree.pyx',
  'gabor.pyx',
  'log_polar.pyx',
  'steerable.pyx',
  'window_magnitudes.pyx',
)
