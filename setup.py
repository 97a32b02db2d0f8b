from pathlib import Path

from setuptools import find_packages, setup

setup(
    name="tb-nan-plugin",
    version="0.1.0",
    description="A TensorBoard tab that says when, where and why a training run went NaN.",
    long_description=(Path(__file__).parent / "README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    packages=find_packages(include=["tb_nan_plugin", "tb_nan_plugin.*"]),
    package_data={"tb_nan_plugin": ["py.typed", "plugin/static/*"]},
    python_requires=">=3.10",
    install_requires=["tensorboard>=2.16", "werkzeug>=2.0", "numpy>=1.23", "google-crc32c>=1.5"],
    extras_require={
        "tensorflow": ["tensorflow>=2.16"],
        "torch": ["torch>=2.13"],
        "demo": ["tensorflow>=2.16", "scikit-learn>=1.3"],
    },
    entry_points={
        "tensorboard_plugins": ["numerics = tb_nan_plugin.plugin.plugin:NumericsPlugin"],
        "console_scripts": ["tb-numerics = tb_nan_plugin.cli:main"],
    },
)
