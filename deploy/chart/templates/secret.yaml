{{- if not .Values.existingSecret }}
{{- $before := (lookup "v1" "Secret" .Release.Namespace (include "sandkeep.name" .)).data | default dict }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "sandkeep.metadata" . | nindent 2 }}
  annotations:
    # The volumes outlast an uninstall, so the tokens that open them do too.
    helm.sh/resource-policy: keep
data:
  {{- range include "sandkeep.secretKeys" . | fromJsonArray }}
  {{ . }}: {{ get $before . | default (randAlphaNum 40 | b64enc) | quote }}
  {{- end }}
{{- end }}
