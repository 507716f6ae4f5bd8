# Sets up in build-SANITIZER/ what set-up.sh does in build/. Source it with the sanitizer's name.
# shellcheck disable=SC2034 # The other libraries read these.

readonly sanitizer=$1
build_dir=$repo/build-$sanitizer
sandkeep=$build_dir/sandkeep
# Not in the checkout, which a sandbox's user and the git helper's may be unable to enter.
sanitizer_dir=/var/tmp/sandkeep-sanitized-$(digest <<<"$build_dir")
reports_dir=$sanitizer_dir/reports

source "$repo/scripts/lib/set-up.sh"

# Unoptimised, since that builds several times faster and leaves out no access.
configure_sanitized() {
    ensure_product_packages
    ensure_packages libclang-rt-19-dev
    is_configured || configure -DSANDKEEP_SANITIZE="$sanitizer" -DSANDKEEP_REPORTS="$reports_dir" \
        -DSANDKEEP_TESTS=ON -DCMAKE_BUILD_TYPE=None -DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=lld-19
}
