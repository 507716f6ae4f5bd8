# What the tests need besides sandkeep itself.

source "$repo/scripts/lib/conda.sh"
source "$repo/scripts/lib/helm.sh"

# Installs the official MCP client and the other Node packages, again whenever the lock file changes.
ensure_typescript_client() {
    local folder=$repo/test/typescript
    local installed=$folder/node_modules/.installed-lock.json
    have node || ensure_packages nodejs
    if cmp --silent "$folder/package-lock.json" "$installed"; then return; fi
    have npm || ensure_packages npm
    say "Installing the TypeScript MCP client"
    (cd "$folder" && quietly npm ci --no-audit --no-fund)
    cp "$folder/package-lock.json" "$installed"
}

# Exports SANDKEEP_LIBRARIES, an environment with the libraries that the default image lacks.
ensure_test_libraries() {
    [[ -z ${SANDKEEP_LIBRARIES:-} ]] || return 0
    if ! have micromamba; then
        warn "no micromamba on PATH: SKIPPING the tests that need test/libraries.txt"
        return
    fi
    local packages
    mapfile -t packages < <(grep -Ev '^(#|$)' "$repo/test/libraries.txt")
    SANDKEEP_LIBRARIES=$(conda_environment libraries "${packages[@]}")
    export SANDKEEP_LIBRARIES
}

# Exports SANDKEEP_MCP_TOOLS, an environment with the official Python client, and with the Node that
# the conformance suite needs.
ensure_mcp_tools() {
    [[ -z ${SANDKEEP_MCP_TOOLS:-} ]] || return 0
    if ! have micromamba; then
        warn "no micromamba on PATH: SKIPPING the conformance suite and the Python client"
        return
    fi
    SANDKEEP_MCP_TOOLS=$(conda_environment mcp-tools nodejs=24 mcp=1.28)
    export SANDKEEP_MCP_TOOLS
}

# Exports SANDKEEP_S3_TOOLS, an environment with SeaweedFS, which is the tests' S3 server.
ensure_s3_server() {
    [[ -z ${SANDKEEP_S3_TOOLS:-} ]] || return 0
    if ! have micromamba; then
        warn "no micromamba on PATH: SKIPPING what needs an S3 server"
        return
    fi
    SANDKEEP_S3_TOOLS=$(conda_environment s3 seaweedfs)
    export SANDKEEP_S3_TOOLS
}

build_release() (
    commit=$1 folder=$2
    work=$(mktemp -d) || exit
    trap 'rm -rf "$work"' EXIT
    git -C "$repo" archive "$commit" | tar -x -C "$work" &&
        cmake -S "$work" -B "$work/build" -G Ninja -DCMAKE_BUILD_TYPE=None \
            -DCMAKE_CXX_COMPILER="${CXX:-clang++-19}" &&
        cmake --build "$work/build" --parallel "$(compile_jobs)" &&
        mkdir -p "$folder.partial" &&
        cp -a "$work/build/sandkeep" "$work/build/lib" "$folder.partial" &&
        mv --no-target-directory "$folder.partial" "$folder"
)

# Exports SANDKEEP_FIRST_RELEASE, the program as it was when the stored formats were first released.
ensure_first_release() {
    [[ -z ${SANDKEEP_FIRST_RELEASE:-} ]] || return 0
    local commit=8b1fcb35aefdb40647e6d4d1f58dfcd6b3d35a06
    local folder=$cache_dir/release-$commit
    if [[ ! -d $folder ]]; then
        if ! git -C "$repo" cat-file -e "$commit" 2>/dev/null; then
            warn "no git history here: SKIPPING the upgrade from a running first release"
            return
        fi
        say "Building the first release"
        quietly build_release "$commit" "$folder"
    fi
    if [[ -d $criu_dir ]]; then cp -au "$criu_dir" "$folder/lib/sandkeep/"; fi
    export SANDKEEP_FIRST_RELEASE=$folder/sandkeep
}

# Debian 12's own runsc is too old.
ensure_runsc() {
    if is_installed runsc 0.0~20240729; then return; fi
    local package=runsc
    if [[ $(release_codename) == bookworm ]]; then
        ensure_backports_source bookworm-backports
        package=runsc/bookworm-backports
    fi
    say "Installing $package"
    install_packages "$package"
}

set_up_tests() {
    ensure_packages python3-jsonschema python3-pytest python3-pytest-xdist python3-yaml
    ensure_packages bash-completion fish man-db systemd zsh # To try what is installed for them.
    have chromium || ensure_packages chromium
    if ((EUID == 0)); then ensure_runsc; fi
    ensure_typescript_client
    ensure_test_libraries
    ensure_mcp_tools
    ensure_s3_server
    ensure_helm
    ensure_first_release
} </dev/null >&2
