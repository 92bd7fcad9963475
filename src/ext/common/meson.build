kernels += files(
  'blur.pyx',
  'histogram.pyx',
  'intensity.pyx',
  'openmp.pyx',
  'pyramid.pyx',
  'survey.pyx',
)
