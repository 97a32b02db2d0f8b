# Sourced from the project's root. Makes the virtual environment $venv, if it is not there yet.
# PYTHON picks the interpreter, and VENV the folder.
venv="${VENV:-.venv}"
if ! "$venv/bin/python" -m pip --version >/dev/null 2>&1; then
  python="${PYTHON:-python3}"
  if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 10))'; then
    echo "This needs Python 3.10 or later. Set PYTHON to one, as in PYTHON=python3.12." >&2
    exit 2
  fi
  "$python" -m venv "$venv"
fi
