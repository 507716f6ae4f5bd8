# The long tests in test/soak.

source "$repo/scripts/lib/set-up.sh"

# SANDKEEP_BINARY may name a build to test in place of this checkout's.
set_up_soak() {
    cd "$repo" || return
    [[ ${SANDKEEP_BINARY:-} ]] || set_up --without-unit-tests
    sandkeep=${SANDKEEP_BINARY:-$sandkeep}
    ensure_packages python3-jsonschema python3-pytest
}

# Usage: run_soak NAME ARGUMENT...
run_soak() {
    PYTHONPATH=$repo/test/system:$repo/test/machine SANDKEEP_BINARY=$sandkeep \
        /usr/bin/python3 -B "$repo/test/soak/$1.py" "${@:2}"
}
