# Installing the distribution's packages, on Debian 12, Debian 13 and Ubuntu 24.04.

apt_lists_fresh=

# Succeeds if PACKAGE is installed, at MINIMUM_VERSION or later if one is given.
is_installed() {
    local package=$1 minimum_version=${2:-0~} status version
    read -r status version < <(dpkg-query -Wf '${db:Status-Status} ${Version}\n' "$package" 2>&1)
    [[ $status == installed ]] && dpkg --compare-versions "$version" ge "$minimum_version"
}

release_codename() { sed -n 's/^VERSION_CODENAME=//p' /etc/os-release; }

# Prints the address of the first apt source that matches a filter such as "Label: Debian".
apt_source() {
    # shellcheck disable=SC2016 # apt expands the field.
    apt-get indextargets --format '$(REPO_URI)' "$1" | sed -n 1p
}

apt_get() {
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get --yes --quiet -o DPkg::Lock::Timeout=300 -o Dpkg::Use-Pty=0 "$@"
}

refresh_apt_lists() {
    [[ -z $apt_lists_fresh ]] || return 0
    # One broken third-party source should not stop us; a missing package is reported later.
    quietly apt_get update || warn "some package lists could not be refreshed"
    apt_lists_fresh=yes
}

install_packages() {
    refresh_apt_lists
    apt_get install --no-install-recommends "$@"
}

ensure_packages() {
    have dpkg-query || die "set-up needs Debian 12, Debian 13 or Ubuntu 24.04"
    local installed package missing=()
    installed=$(dpkg-query -Wf '${db:Status-Status} ${Package}\n' "$@" 2>/dev/null || true)
    for package; do
        [[ $'\n'$installed$'\n' == *$'\n'"installed $package"$'\n'* ]] || missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0
    say "Installing ${missing[*]}"
    install_packages "${missing[@]}"
}

# Adds a backports suite from the mirror that the host already uses.
ensure_backports_source() {
    local suite=$1 mirror
    refresh_apt_lists
    [[ -z $(apt_source "Codename: $suite") ]] || return 0
    mirror=$(apt_source "Label: Debian")
    [[ $mirror ]] || die "no Debian mirror among apt's sources; add $suite by hand"
    say "Adding $suite to apt's sources"
    echo "deb $mirror $suite main" |
        as_root tee /etc/apt/sources.list.d/sandkeep-backports.list >/dev/null
    apt_lists_fresh=
}

# Runs mmdebstrap with the given options on SUITE, from the host's Debian mirror and with its
# settings for reaching it. A host without one, such as Ubuntu, gets mmdebstrap's default.
bootstrap_debian() (
    suite=$1 target=$2
    shift 2
    settings=$(mktemp)
    trap 'rm -f "$settings"' EXIT
    apt-config dump --no-empty Acquire::{http,https,Check-Date,Check-Valid-Until} >"$settings"
    mirror=$(apt_source "Label: Debian")
    mmdebstrap --keyring=/usr/share/keyrings/debian-archive-keyring.gpg --aptopt="$settings" \
        --aptopt='Dir::Etc::netrcparts "/etc/apt/auth.conf.d"' \
        "$@" "$suite" "$target" ${mirror:+"deb $mirror $suite main"} </dev/null
)
