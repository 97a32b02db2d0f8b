import pytest

from tb_nan_plugin import cli


@pytest.fixture
def command(capsys):
    """Returns the exit status, the output and the error output."""

    def run(*arguments):
        capsys.readouterr()
        try:
            status = cli.main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run
