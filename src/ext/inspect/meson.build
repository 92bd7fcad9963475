kernels += files(
  'inspection.pyx',
)
