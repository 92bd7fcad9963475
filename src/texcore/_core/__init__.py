"""The input gate, thread policy and compiled kernels. Nothing here is public."""
