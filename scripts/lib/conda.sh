# Optional tools and libraries from conda-forge, for those who have micromamba.

# Prints the folder of an environment that holds the given packages, making it if need be.
conda_environment() {
    local name=$1 prefix
    shift
    prefix=$cache_dir/$name-$(digest <<<"$*")
    if [[ ! -e $prefix/.complete ]]; then
        say "Installing from conda-forge: $*"
        rm -rf "$prefix"
        quietly micromamba create --yes --prefix "$prefix" \
            --override-channels --channel conda-forge "$@" </dev/null || return
        touch "$prefix/.complete"
    fi
    echo "$prefix"
}
