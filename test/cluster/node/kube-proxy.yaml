apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
clientConnection: {kubeconfig: /var/lib/cluster/kubeconfig}
clusterCIDR: 10.244.0.0/24
mode: iptables
oomScoreAdj: 0
# Otherwise it resizes the host's table of connections.
conntrack: {maxPerCore: 0, tcpEstablishedTimeout: 0s, tcpCloseWaitTimeout: 0s}
