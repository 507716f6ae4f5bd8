# sandkeep never calls the Kubernetes API. So it has an account of its own, to which no role is
# bound, and its pods get no token.
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "sandkeep.metadata" . | nindent 2 }}
automountServiceAccountToken: false
