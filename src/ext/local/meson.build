kernels += files(
  'blobs.pyx',
  'glcm.pyx',
  'glcm_windows.pyx',
  'lbp.pyx',
  'pulse.pyx',
  'window_histograms.pyx',
)
