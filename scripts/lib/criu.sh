# CRIU, with which a root daemon hibernates sandboxes exactly.
#
# The stable releases' packages cannot dump a sandbox, so Debian testing's is unpacked privately
# with its own loader and libraries. The host's packages and apt state are not touched.

readonly criu_cache=$cache_dir/criu
readonly criu_dir=$build_dir/lib/sandkeep/criu

# Copies CRIU and what it loads from the unpacked packages in ROOT into a relocatable FOLDER.
gather_criu() {
    local root=$1 folder=$2 loader libraries
    loader=$(find "$root"/usr/lib/*-linux-gnu* -maxdepth 1 -name 'ld*.so.?' -print -quit)
    mapfile -t libraries < <(
        "$loader" --inhibit-cache --library-path "${loader%/*}" --list "$root/usr/sbin/criu" |
            awk -v root="$root/" '$1 !~ /ld.*\.so\.[0-9]$/ && index($3, root) == 1 { print $3 }'
    )
    install -D -t "$folder/lib" "$root/usr/sbin/criu" "${libraries[@]}" &&
        install "$loader" "$folder/lib/ld.so" &&
        install "$repo/scripts/lib/criu-launcher" "$folder/criu" &&
        "$folder/criu" --version
}

# Puts CRIU in FOLDER. An earlier one there goes only once the new one has run.
download_criu() (
    folder=$1
    say "Fetching CRIU"
    mkdir -p "${folder%/*}"
    staging=$(mktemp -d "$folder.XXXXXX") || exit
    trap 'rm -rf --one-file-system "$staging"' EXIT
    chmod 755 "$staging" # apt downloads as a user of its own.
    quietly bootstrap_debian testing "$staging/root" --mode=root --variant=extract --include=criu &&
        quietly gather_criu "$staging/root" "$staging/criu" &&
        rm -rf --one-file-system "$folder" &&
        mv --no-target-directory "$staging/criu" "$folder"
)

# After a failure it waits a day, so that a host that is offline still starts quickly.
cache_criu() {
    local failure=$criu_cache.failed
    [[ ! -d $criu_cache ]] || return 0
    [[ -z $(find "$failure" -mtime -1 2>/dev/null) ]] || return 1
    download_criu "$criu_cache" && return
    touch "$failure"
    return 1
}

ensure_criu() {
    [[ ! -d $criu_dir ]] || return 0
    if ! cache_criu; then
        warn "no CRIU, so hibernation keeps variables but not processes;" \
            "remove $criu_cache.failed to try again now"
        return
    fi
    mkdir -p "${criu_dir%/*}"
    cp -a --no-target-directory "$criu_cache" "$criu_dir.partial"
    mv "$criu_dir.partial" "$criu_dir"
}
