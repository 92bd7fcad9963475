kernels += files(
  'cells.pyx',
)
