"""Times Plait beside NumPy, PyTorch, CuPy and JAX. `./dev bench --help` lists the options."""
