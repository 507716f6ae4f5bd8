# What an ordinary user needs before they can run containers.

readonly subordinate_count=65536

# Gives the user a range in FILE, /etc/subuid or /etc/subgid, after every range already there.
# usermod would refuse an account that comes from a directory service.
ensure_subordinate_range() {
    local file=$1 user start
    user=$(id -un)
    if cut -d: -f1 "$file" 2>/dev/null | grep -xF -e "$user" -e "$EUID" >/dev/null; then return; fi
    as_root touch "$file"
    start=$(awk -F: -v end=100000 '$2 + $3 > end { end = $2 + $3 } END { printf "%.0f", end }' \
        "$file")
    say "Giving $user $subordinate_count IDs from $start in $file"
    echo "$user:$start:$subordinate_count" | as_root tee --append "$file" >/dev/null
}

apparmor_restricts_user_namespaces() {
    grep -qsx 1 /proc/sys/kernel/apparmor_restrict_unprivileged_userns
}

apparmor_profile_name() { echo "sandkeep-$(digest <<<"$sandkeep")"; }

# Ubuntu lets only programs with a profile make user namespaces. Each checkout gets its own.
ensure_apparmor_profile() {
    apparmor_restricts_user_namespaces || return 0
    local name profile
    name=$(apparmor_profile_name)
    profile=/etc/apparmor.d/$name
    [[ ! -e $profile ]] || return 0
    say "Letting $sandkeep make user namespaces, in $profile"
    local rules="abi <abi/4.0>,
include <tunables/global>

profile $name \"$sandkeep\" flags=(unconfined) {
  userns,
}"
    # Loaded before it is saved, so that the file's presence means that it works.
    as_root apparmor_parser --replace --skip-cache <<<"$rules"
    as_root tee "$profile" <<<"$rules" >/dev/null
}

allow_user_namespaces() {
    ensure_subordinate_range /etc/subuid
    ensure_subordinate_range /etc/subgid
    ensure_apparmor_profile
}

# Runs a test that makes user namespaces itself, under sandkeep's profile where one is needed.
with_user_namespaces() {
    if ((EUID != 0)) && apparmor_restricts_user_namespaces; then
        aa-exec --profile "$(apparmor_profile_name)" -- "$@"
    else
        "$@"
    fi
}
