# The packages that building and running sandkeep need.

readonly toolchain_packages=(ccache clang-19 cmake git lld-19 llvm-19 ninja-build pkg-config)
readonly library_packages=(
    libcjose-dev libcli11-dev libfmt-dev libjansson-dev libspdlog-dev libsqlite3-dev libssl-dev
    libstb-dev libtomlplusplus-dev libyaml-dev nlohmann-json3-dev
)
readonly runtime_packages=(
    ca-certificates debian-archive-keyring mmdebstrap python3 rclone runc skopeo uidmap umoci zstd
    golang-github-containers-common # Holds the seccomp profile.
)

# Debian 12 has these only in backports.
ensure_recent_libraries() {
    local packages=(libboost1.83-dev libcatch2-dev libgit2-dev)
    if [[ $(release_codename) != bookworm ]]; then
        ensure_packages "${packages[@]}"
        return
    fi
    if is_installed libboost1.83-dev && is_installed libcatch2-dev 3 &&
        is_installed libgit2-dev 1.7; then
        return
    fi
    # libspdlog-dev depends on catch2, whose older version conflicts with libcatch2-dev.
    packages+=(catch2)
    say "Installing ${packages[*]} from backports"
    ensure_backports_source bookworm-backports
    install_packages "${packages[@]/%//bookworm-backports}"
}

ensure_product_packages() {
    ensure_recent_libraries
    ensure_packages "${toolchain_packages[@]}" "${library_packages[@]}" "${runtime_packages[@]}"
}
