# Making a minimal Debian in $root, and entering it.

readonly user=newcomer
readonly user_id=60998

install_debian() {
    say "Installing a minimal Debian $release"
    quietly bootstrap_debian "$release" "$root" --mode=unshare --variant=apt \
        --include=ca-certificates,git,mount,passwd,sudo "$@"
}

# Lets the new system reach package mirrors as the host does.
copy_network_settings() {
    local path
    for path in /etc/hosts /etc/resolv.conf /usr/local/share/ca-certificates; do
        if [[ -e $path ]]; then cp -RL --parents --remove-destination "$path" "$root"; fi
    done
    echo "127.0.1.1 $(uname -n)" >>"$root/etc/hosts" # sudo looks the name up.
    quietly chroot "$root" update-ca-certificates
}

add_sudo_user() {
    chroot "$root" useradd --create-home --uid "$user_id" --key UID_MAX="$user_id" \
        --key HOME_MODE=0700 --key SUB_UID_COUNT=0 --key SUB_GID_COUNT=0 "$user"
    echo "$user ALL=(ALL) NOPASSWD: ALL" >"$root/etc/sudoers.d/$user"
}

# The kernel refuses user namespaces to a process in a chroot, so this replaces the root instead.
# The arguments are a command that mounts /sys and /dev.
switch_root() {
    mount --bind "$root" "$root"
    mount -t proc proc "$root/proc"
    mount -t tmpfs -o mode=755 tmpfs "$root/run"
    "$@"
    cd "$root" || exit
    pivot_root . mnt
    hash -r
    umount --lazy /mnt
}

share_devices() {
    mount --rbind /sys "$root/sys"
    mount --rbind /dev "$root/dev"
}

# systemd sets up whatever it can write to, so it gets nothing of the host's that is writable.
confine_for_systemd() {
    local device
    mount -o bind,ro "$root/proc/sys" "$root/proc/sys"
    mount -t sysfs -o ro sysfs "$root/sys"
    mount -t cgroup2 cgroup2 "$root/sys/fs/cgroup"
    # A container may mount /proc only if one is in full view somewhere.
    mount --mkdir -t proc proc "$root/run/whole/proc"
    mount -t tmpfs -o mode=755 tmpfs "$root/dev"
    for device in full null random tty urandom zero; do cp -a "/dev/$device" "$root/dev"; done
    mount --mkdir -t devpts -o newinstance,ptmxmode=666,mode=620,gid=5 devpts "$root/dev/pts"
    ln -s pts/ptmx "$root/dev/ptmx"
}

# Becomes systemd, which exits with the status of the given command, run once it has booted.
boot_and_run() {
    {
        local status=0
        until [[ -S /run/systemd/private ]]; do sleep 0.1; done
        systemctl is-system-running --wait >/dev/null || true # A unit that failed is not ours.
        "$@" || status=$?
        systemctl exit "$status"
    } &
    exec setpriv --bounding-set=-sys_boot,-sys_module,-sys_time \
        env -i container=clean-root /lib/systemd/systemd --unit=multi-user.target
}

# Prints a cgroup v2 folder that is new, under this process's own.
make_cgroup() {
    local hierarchy folder
    hierarchy=$(findmnt --types cgroup2 --first-only --noheadings --output TARGET) ||
        die "booting systemd needs cgroup v2 to be mounted"
    folder=$hierarchy$(sed -n 's/^0:://p' /proc/self/cgroup)/clean-root.$$
    mkdir "$folder" && echo "$folder"
}
