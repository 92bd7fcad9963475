kernels += files(
  'blur.pyx',
  'histogram.pyx',
  'intensity.pyx',
  'pyramid.pyx',
  'survey.pyx',
)
