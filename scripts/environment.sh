# Sourced by the other scripts. `prepare EXTRA...` makes .venv if there is none, and installs the
# project there with those extras, unless that was done since pyproject.toml last changed.

root=$(CDPATH='' cd -- "$(dirname -- "$0")/.." && pwd)
venv=$root/.venv

find_python() {
    for candidate in ${PYTHON:+"$PYTHON"} python3 python python3.14 python3.13 python3.12 python3.11; do
        if "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$candidate"
            return
        fi
    done
    echo "fasttree needs Python 3.11 or later. Install it, or name it in PYTHON." >&2
    return 1
}

prepare() {
    extras=$(IFS=,; echo "$*")
    stamp=$venv/installed-$extras
    wanted="$root $(cksum <"$root/pyproject.toml")"
    if [ "$(cat "$stamp" 2>/dev/null)" = "$wanted" ]; then
        return
    fi
    echo "Installing fasttree in $venv ..." >&2
    if ! "$venv/bin/python" -m pip --version >/dev/null 2>&1; then
        python=$(find_python)
        "$python" -m venv "$venv" >&2
    fi
    # pip would hide the progress of the build, so that is left to `build_kernels`.
    FASTTREE_SKIP_BUILD=1 "$venv/bin/python" -m pip install --quiet --editable "$root${extras:+[$extras]}" >&2
    echo "$wanted" >"$stamp"
}

# Compiles the kernels, unless that was done since their sources last changed.
build_kernels() {
    "$venv/bin/python" -m fasttree.kernels.build "$@"
}
