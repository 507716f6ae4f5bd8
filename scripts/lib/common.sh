# What every script needs: where things are, and how to report.
# Reports go to stderr, since stdout may be carrying MCP.
# shellcheck disable=SC2034 # No one script uses all of these.

repo=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
build_dir=$repo/build
sandkeep=$build_dir/sandkeep

if ((EUID == 0)); then
    cache_dir=/var/cache/sandkeep
    images_dir=/var/lib/sandkeep/images
else
    cache_dir=${XDG_CACHE_HOME:-$HOME/.cache}/sandkeep
    images_dir=${XDG_DATA_HOME:-$HOME/.local/share}/sandkeep/images
fi
default_rootfs=$images_dir/default/rootfs

# Debian leaves runc, usermod and mkfs off an ordinary user's PATH.
export PATH=$PATH:/usr/sbin:/sbin

say() { printf '==> %s\n' "$*" >&2; }

warn() { printf 'warning: %s\n' "$*" >&2; }

die() {
    printf 'error: %s\n' "$*" >&2
    exit 1
}

have() { command -v "$1" >/dev/null; }

as_root() {
    if ((EUID == 0)); then
        "$@"
    else
        have sudo || die "this needs root, and there is no sudo: $*"
        sudo "$@"
    fi
}

# Runs a command, and shows its output only if it fails.
quietly() {
    local output status=0
    output=$("$@" 2>&1) || status=$?
    ((status == 0)) || printf '%s\n' "$output" >&2
    return "$status"
}

# Prints a short digest of stdin, for naming what is cached.
digest() { sha256sum | cut -c 1-16; }
