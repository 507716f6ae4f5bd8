# The layers of the server's OCI image: Debian, the sandbox images, and sandkeep. The first two are
# slow, so each is kept under a tag made from its inputs. Work files go to $scratch.

readonly layout=$build_dir/server-image
readonly start_scripts=/usr/libexec/sandkeep
readonly volume=/var/lib/sandkeep

# Prints what PACKAGE depends on or recommends, without versions and alternatives.
packages_for() {
    # shellcheck disable=SC2016 # dpkg-deb expands the fields.
    dpkg-deb --show --showformat='${Depends}, ${Recommends}\n' "$1" |
        tr , '\n' | awk '{ print $1 }' | sort --unique
}

# Prints the sources of a release's fixes, and of the newer libraries that Debian 12 needs.
update_sources() {
    local release=$1 mirror security
    mirror=$(apt_source "Label: Debian")
    security=$(apt_source "Label: Debian-Security")
    printf "deb %s %s main\n" "$mirror" "$release-updates" "$mirror" "$release-backports"
    if [[ $security ]]; then echo "deb $security $release-security main"; fi
}

# Usage: write_debian_layer PACKAGE...
write_debian_layer() {
    local root=$scratch/debian release
    release=$(release_codename)
    say "Installing Debian $release for the server"
    update_sources "$release" >"$scratch/updates.list"
    quietly bootstrap_debian "$release" "$root" --mode=unshare --variant=apt --include="$*" \
        --setup-hook="copy-in $scratch/updates.list /etc/apt/sources.list.d" \
        --dpkgopt='path-exclude=/usr/share/doc/*' \
        --dpkgopt='path-include=/usr/share/doc/*/copyright' \
        --dpkgopt='path-exclude=/usr/share/man/*' --dpkgopt='path-exclude=/usr/share/locale/*'
    # The host's name, proxy and logins must not reach a registry.
    rm -f "$root"/etc/{hostname,resolv.conf,machine-id,apt/apt.conf.d/99mmdebstrap}
    sed -i -E 's#://[^/]*@#://#' "$root"/etc/apt/{sources.list,sources.list.d/updates.list}
    find "$root/var/log" -type f -delete
    find "$root/dev" -mindepth 1 -delete
    pack_layer "$root"
}

# Usage: write_sandbox_layer BUILD...
# They stay archives, since each replica unpacks them on its volume anyway.
write_sandbox_layer() {
    local root=$scratch/sandboxes build
    mkdir -p "$root/usr/share/sandkeep/images"
    for build; do
        say "Packing the sandbox image $build"
        tar --create --zstd --numeric-owner --xattrs --directory "$images_dir/$build" \
            --file "$root/usr/share/sandkeep/images/$build.tar.zst" .
    done
    pack_layer "$root"
}

write_sandkeep_layer() {
    local package=$1 root=$scratch/sandkeep
    dpkg-deb --extract "$package" "$root"
    # The package links to a CRIU among the state, which a volume would hide.
    rm "$root/usr/lib/sandkeep/criu"
    cp -a "$criu_cache" "$root/usr/lib/sandkeep/criu"
    install -D -t "$root$start_scripts" "$repo"/deploy/image/*
    mkdir -p "$root$volume" "$root/etc/sandkeep"
    pack_layer "$root"
}

pack_layer() { tar --create --numeric-owner --xattrs -f "$scratch/layer.tar" -C "$1" .; }

# Usage: add_layer BELOW TAG COMMAND...
add_layer() {
    "${@:3}"
    umoci raw add-layer --image "$layout:$1" --tag "$2" --history.created_by "$3" \
        "$scratch/layer.tar"
}

has_tag() { umoci list --layout "$layout" | grep -Fx -- "$1" >/dev/null; }

describe_image() {
    local version=$1
    umoci config --image "$layout:$version" --no-history \
        --config.entrypoint "$start_scripts/entrypoint" \
        --config.cmd serve --config.cmd --listen=0.0.0.0:8420 --config.cmd --on-stop=hibernate \
        --config.env PATH=/usr/sbin:/usr/bin --config.env LANG=C.UTF-8 \
        --config.exposedports 8420/tcp \
        --config.label org.opencontainers.image.title=sandkeep \
        --config.label "org.opencontainers.image.version=$version"
}

# Usage: build_server_image VERSION PACKAGE SANDBOX_IMAGE...
build_server_image() {
    local version=$1 package=$2 name packages builds=() debian sandboxes tag
    for name in "${@:3}"; do
        [[ -L $images_dir/$name ]] || die "there is no image $name in $images_dir"
        builds+=("$(readlink "$images_dir/$name")")
    done
    mapfile -t packages < <(packages_for "$package")
    packages+=(catatonit mount)
    # With the date among its inputs, Debian is never more than a day behind on fixes.
    debian=debian-$(digest <<<"$(date -I) ${packages[*]} $(declare -f write_debian_layer)")
    sandboxes=sandboxes-$(digest <<<"$debian ${builds[*]}")

    mkdir -p "$build_dir"
    [[ -d $layout ]] || umoci init --layout "$layout"
    umoci new --image "$layout:empty"
    has_tag "$debian" || add_layer empty "$debian" write_debian_layer "${packages[@]}"
    has_tag "$sandboxes" || add_layer "$debian" "$sandboxes" write_sandbox_layer "${builds[@]}"
    add_layer "$sandboxes" "$version" write_sandkeep_layer "$package"
    describe_image "$version"

    for tag in $(umoci list --layout "$layout"); do
        case $tag in
        "$debian" | "$sandboxes" | "$version") ;;
        *) umoci remove --image "$layout:$tag" ;;
        esac
    done
    umoci gc --layout "$layout"
}
