kernels += files(
  'affine.pyx',
  'affine_sift.pyx',
  'dense_sift.pyx',
  'harris.pyx',
  'mr8.pyx',
  'nearest.pyx',
)
