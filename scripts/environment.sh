# Sourced by the other scripts. `prepare EXTRA...` makes .venv if there is none, and installs the
# project there with those extras, unless that was done since pyproject.toml last changed.

root=$(CDPATH='' cd -- "$(dirname -- "$0")/.." && pwd)
venv=$root/.venv

find_python() {
    for candidate in ${PYTHON:+"$PYTHON"} "python$(cat "$root/.python-version")" python3 python; do
        if "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 14))' 2>/dev/null; then
            echo "$candidate"
            return
        fi
    done
    echo "fasttree needs Python 3.14 or later. Install it, or name it in PYTHON." >&2
    return 1
}

prepare() {
    extras=$(IFS=,; echo "$*") is_stale=
    wanted="$root $(cksum <"$root/pyproject.toml")"
    for extra in "" "$@"; do
        [ "$(cat "$venv/installed-$extra" 2>/dev/null)" = "$wanted" ] || is_stale=1
    done
    if [ -z "$is_stale" ]; then
        return
    fi
    echo "Installing fasttree in $venv ..." >&2
    if ! "$venv/bin/python" -m pip --version >/dev/null 2>&1; then
        python=$(find_python)
        "$python" -m venv "$venv" >&2
    fi
    # pip would hide the progress of the build, so that is left to `build_kernels`.
    FASTTREE_SKIP_BUILD=1 "$venv/bin/python" -m pip install --quiet --editable "$root${extras:+[$extras]}" >&2
    for extra in "" "$@"; do
        echo "$wanted" >"$venv/installed-$extra"
    done
}

# Compiles the kernels, unless that was done since their sources last changed.
build_kernels() {
    "$venv/bin/python" -m fasttree.kernels.build "$@"
}
