kernels += files(
  'pairwise.pyx',
)
