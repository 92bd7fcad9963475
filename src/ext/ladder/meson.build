kernels += files(
  'ladder.pyx',
  'ladder_code.pyx',
  'ladder_search.pyx',
  'power_sums.pyx',
)
