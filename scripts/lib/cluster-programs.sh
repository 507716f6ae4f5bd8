# The programs of the test cluster. None is installed on the host, where a package would start it
# as a service.

readonly node_packages=(catatonit containerd containernetworking-plugins etcd-server)

unpack_node_packages() (
    folder=$1
    say "Unpacking ${node_packages[*]}"
    refresh_apt_lists
    rm -rf "$folder.partial"
    mkdir -p "$folder.partial"
    cd "$folder.partial"
    quietly apt-get download "${node_packages[@]}"
    for package in *.deb; do dpkg-deb --extract "$package" .; done
    rm ./*.deb
    mv "$folder.partial" "$folder"
)

# Puts them on PATH, and exports SANDKEEP_CNI_PLUGINS.
ensure_cluster_programs() {
    local debian kubernetes
    ensure_packages iproute2 iptables openssl
    debian=$cache_dir/node-$(digest <<<"${node_packages[*]}")
    [[ -d $debian ]] || unpack_node_packages "$debian"
    kubernetes=$(conda_environment kubernetes kubernetes-{server,node,client}=1.34 coredns=1.8)
    export PATH=$kubernetes/bin:$debian/usr/bin:$PATH SANDKEEP_CNI_PLUGINS=$debian/usr/lib/cni
}
