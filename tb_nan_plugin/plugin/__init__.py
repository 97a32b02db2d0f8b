"""The TensorBoard plugin: the routes behind the Numerics tab, and its built frontend."""
