kernels += files(
)
