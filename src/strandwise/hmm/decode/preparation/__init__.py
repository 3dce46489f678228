"""A model and a batch, as the kernels take them."""
