"""On PYTHONPATH under `tb-numerics run`. It must hold nothing but `sitecustomize`."""
