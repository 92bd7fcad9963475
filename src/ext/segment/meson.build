kernels += files(
  'convolution.pyx',
  'segments.pyx',
)
