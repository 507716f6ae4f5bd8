# What the cases share. They run inside the clean root, and so cannot use scripts/lib.

step() { printf '\n==> %s\n' "$*"; }

# Usage: expect TEXT COMMAND...
# The command must succeed, and print the text.
expect() {
    local output
    if output=$("${@:2}" 2>&1) && [[ $output == *"$1"* ]]; then return; fi
    printf '%s\nerror: %s failed, or did not print: %s\n' "$output" "${*:2}" "$1" >&2
    exit 1
}

# Usage: mend SUBJECT DOCTOR_COMMAND...
# Runs what doctor gives as the remedy for the subject, if it gives one.
mend() {
    local remedy
    remedy=$({ "${@:2}" || true; } | sed -En "/^[a-z]+ +$1 /{n;s/^ *to mend: //p}")
    echo "To mend $1: ${remedy:-nothing}"
    sh -c "$remedy"
}

# Usage: run_main_job PREFIX
run_main_job() {
    step "The example analysis"
    "$1/share/doc/sandkeep/examples/analysis.py" "$1/bin/sandkeep" | tail -n 3
}
