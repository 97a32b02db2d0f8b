"""A wheel, an sdist and a git URL each install outside the checkout, and do the main job."""

import importlib.metadata
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

import tb_nan_plugin

ROOT = Path(__file__).parents[1]
TRAINING = """
import sys
import tensorflow as tf
from tb_nan_plugin import summary

assert summary.__file__.startswith(sys.argv[1]), summary.__file__
with tf.summary.create_file_writer("logs/run").as_default():
    for step in range(5):
        summary.tensor("loss", 1 / tf.constant(3.0 - step), step, phase="loss")
"""


def run(*command, code=0, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == code, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sources")
    repository = folder / "repository"
    unwanted = shutil.ignore_patterns(".*", "node_modules", "__pycache__", "*.egg-info", "build")
    shutil.copytree(ROOT, repository, ignore=unwanted)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "."], [*author, "commit", "--no-gpg-sign", "-m", "test"]):
        run("git", *command, cwd=repository)
    run(sys.executable, "-m", "build", "--outdir", folder, repository)
    return {
        "wheel": next(folder.glob("*.whl")),
        "sdist": next(folder.glob("*.tar.gz")),
        "git": f"git+{repository.as_uri()}",
    }


@pytest.fixture
def no_node(tmp_path):
    """A PATH on which calling Node fails."""
    folder = tmp_path / "no_node"
    folder.mkdir()
    for name in ("node", "npm", "npx"):
        (folder / name).symlink_to(shutil.which("false"))
    return {**os.environ, "PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"}


@pytest.mark.parametrize("kind", ["wheel", "sdist", "git"])
def test_an_install_records_checks_and_serves(
    kind, sources, no_node, tmp_path, tensorboard, new_tab
):
    """The package goes into a folder of its own, ahead of this environment's TensorFlow."""
    site = tmp_path / "site"
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--target", site]
    run(*pip, sources[kind], env=no_node)
    where = {"cwd": tmp_path, "env": {**no_node, "PYTHONPATH": str(site)}}
    (installed,) = importlib.metadata.distributions(path=[str(site)])
    said = run(site / "bin/tb-numerics", "--version", **where)
    assert said == f"tb-numerics {installed.version}\n"
    run(sys.executable, "-c", TRAINING, site, **where)
    checked = json.loads(run(site / "bin/tb-numerics", "check", "logs", "--json", code=1, **where))
    assert checked["runs"][0]["failure"]["step"] == 3
    tab = new_tab(tensorboard(tmp_path / "logs", env=where["env"])).open()
    expect(tab.panel("Verdict")).to_contain_text("step 3")


def test_setup_py_gives_the_version_of_the_package():
    said = run(sys.executable, "setup.py", "--version", cwd=ROOT)
    assert said.strip() == tb_nan_plugin.__version__


def test_the_wheel_alone_is_enough_to_view_logs(sources, tmp_path, tensorboard, new_tab):
    """A fresh environment, with the declared dependencies and so with no TensorFlow."""
    run(sys.executable, "-c", TRAINING, ROOT, cwd=tmp_path)
    python = tmp_path / "venv/bin/python"
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    run(python, "-m", "pip", "install", "--no-compile", sources["wheel"])
    run(python, "-c", "import tensorflow", code=1)
    assert "step 3" in run(python, "-m", "tb_nan_plugin", "check", "logs", code=1, cwd=tmp_path)
    tab = new_tab(tensorboard(tmp_path / "logs", python=python, tensorflow=True)).open()
    expect(tab.panel("Verdict")).to_contain_text("step 3")
