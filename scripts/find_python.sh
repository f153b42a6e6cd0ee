#!/bin/sh
# Usage: find_python.sh UV_REQUIREMENT [PYTHON]
# Prints the path of the interpreter for .venv: PYTHON if it is given, and otherwise the version in
# .python-version, which is installed in .python if this computer has none.
set -eu
read -r version <.python-version
prefix=$PWD/.python
requested=${2-}
case $requested in /*) ;; */*) requested=$PWD/$requested ;; esac
# Inside the project, every pyenv shim fails unless pyenv has the version in .python-version.
cd /

# A shim can be on PATH and not work, so each candidate is run. Arguments: interpreter, minimum
# version, maximum version.
print_executable() {
  "$1" -c 'import ensurepip, sys
lower, upper = (tuple(map(int, text.split("."))) for text in sys.argv[1:])
sys.exit(1) if not lower <= sys.version_info[:2] <= upper else print(sys.executable)' "$2" "$3" 2>/dev/null
}

find_installed() {
  for candidate in "python$version" python3 "$prefix"/*/bin/python3 \
    "${PYENV_ROOT:-$HOME/.pyenv}/versions/$version"*/bin/python3; do
    print_executable "$candidate" "$version" "$version" && return
  done
  return 1
}

install_with_conda() {
  manager=$(command -v micromamba || command -v mamba || command -v conda) &&
    "$manager" create -qyp "$prefix/conda" --override-channels --channel conda-forge "python=$version"
}

install_with_uv() {
  python3 -m venv "$prefix/uv" && "$prefix/uv/bin/pip" install -q "$1" &&
    "$prefix/uv/bin/uv" python install -q --no-bin --install-dir "$prefix" "$version"
}

if [ -n "$requested" ]; then
  print_executable "$requested" 3.12 "$version" && exit
  echo "PYTHON=$2 is not a working Python 3.12 to $version with venv: name another, or omit it." >&2
  exit 1
fi
find_installed && exit
echo "Installing Python $version in $prefix." >&2
install_with_conda >&2 || install_with_uv "$1" >&2 || true
find_installed && exit
echo "Python $version could not be installed: install it or micromamba, or pass PYTHON=python3.12." >&2
exit 1
