kernels += files(
  'car_fit.pyx',
  'car_invariants.pyx',
  'car_lags.pyx',
  'car_recursion.pyx',
  'decorrelate.pyx',
)
