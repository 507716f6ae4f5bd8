# The machine that test/machine boots.

# Exports SANDKEEP_MACHINE, a folder with its disk, which lasts until the script ends.
set_up_machine() {
    ((EUID == 0)) || die "making the machine's disk needs root"
    [[ $(uname -m) == x86_64 ]] || die "the test machine is x86-64, and this host's build is not"
    ensure_packages e2fsprogs openssh-client qemu-system-x86 qemu-utils socat
    ensure_apparmor_profile
    "$repo/scripts/as-user" "$sandkeep" image build --if-missing

    SANDKEEP_MACHINE=$(mktemp -d /var/tmp/sandkeep-machine.XXXXXX)
    export SANDKEEP_MACHINE
    trap 'rm -rf --one-file-system "$SANDKEEP_MACHINE"' EXIT
    "$repo/test/machine/make-disk" "$SANDKEEP_MACHINE"
}
