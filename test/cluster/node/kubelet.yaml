apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication:
  webhook: {enabled: false}
  x509: {clientCAFile: /var/lib/cluster/tls.crt}
authorization: {mode: AlwaysAllow}
clusterDNS: [10.244.0.1]
clusterDomain: cluster.local
resolvConf: ""
# How soon a pod sees an edited ConfigMap.
syncFrequency: 3s

# The host is not this node's to tune, police or tidy.
protectKernelDefaults: true
oomScoreAdj: 0
failCgroupV1: false
failSwapOn: false
enforceNodeAllocatable: []
evictionHard: {memory.available: "0%"}
imageGCHighThresholdPercent: 100
volumePluginDir: /var/lib/cluster/volume-plugins
