{{- include "sandkeep.checkScalingDown" . -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "sandkeep.metadata" . | nindent 2 }}
data:
  config.toml: {{ include "sandkeep.config" . | quote }}
