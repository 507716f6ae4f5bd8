# Runs several checks to the end, and then says which failed.

failed_suites=()

# Usage: run_suite TITLE COMMAND...
run_suite() {
    local title=$1 start=$SECONDS verdict=passed
    shift
    say "$title"
    if ! "$@"; then
        verdict=FAILED
        failed_suites+=("$title")
    fi
    say "$title: $verdict in $((SECONDS - start)) s"
}

report_suites() {
    local IFS=,
    local failed="${failed_suites[*]}"
    [[ -z $failed ]] || die "failed: ${failed//,/, }"
}
