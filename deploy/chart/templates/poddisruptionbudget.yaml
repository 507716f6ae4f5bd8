apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "sandkeep.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  # A pod that serves nobody must not hold up a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "sandkeep.selector" . | nindent 6 }}
