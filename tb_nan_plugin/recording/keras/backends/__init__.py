"""A `Driver` for each backend, in a module or a package that has its name."""
