kernels += files('views.pyx')
