# Takes a fresh machine to a built sandkeep and its default image. Each step first checks whether
# it is needed, so a repeat is quick and asks for no password.

source "$repo/scripts/lib/apt.sh"
source "$repo/scripts/lib/build.sh"
source "$repo/scripts/lib/criu.sh"
source "$repo/scripts/lib/packages.sh"
source "$repo/scripts/lib/user-namespaces.sh"

# Usage: set_up --with-unit-tests | --without-unit-tests
# Unit tests that are already on stay on. Stdin and stdout are left alone, for `scripts/run stdio`.
set_up() {
    local lock
    mkdir -p "$build_dir"
    # Chat apps start a server twice at once.
    exec {lock}<"$build_dir"
    flock "$lock"

    ensure_product_packages
    if ((EUID == 0)); then ensure_criu; else allow_user_namespaces; fi
    if [[ $1 == --with-unit-tests ]]; then enable_unit_tests; fi
    compile
    "$sandkeep" image build --if-missing

    flock --unlock "$lock" # Closing is not enough if a child that lives on has inherited it.
    exec {lock}<&-
} </dev/null >&2
