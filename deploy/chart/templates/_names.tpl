{{/* Short enough for a StatefulSet, which adds a hash to it in a label of 63 characters. */}}
{{- define "sandkeep.name" -}}
{{- $name := ternary .Release.Name (printf "%s-sandkeep" .Release.Name) (contains "sandkeep" .Release.Name) -}}
{{- $name | trunc 52 | trimSuffix "-" -}}
{{- end }}

{{- define "sandkeep.secretName" -}}
{{- .Values.existingSecret | default (include "sandkeep.name" .) -}}
{{- end }}

{{- define "sandkeep.selector" -}}
app.kubernetes.io/name: sandkeep
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "sandkeep.labels" -}}
{{ include "sandkeep.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* The metadata of an object that is named after the release. */}}
{{- define "sandkeep.metadata" -}}
name: {{ include "sandkeep.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "sandkeep.labels" . | nindent 2 }}
{{- end }}

{{- define "sandkeep.anyAddress" -}}
{{- ternary "[::]" "0.0.0.0" .Values.ipv6 -}}
{{- end }}

{{/* The keys that the Secret must have, as a JSON list. */}}
{{- define "sandkeep.secretKeys" -}}
{{- $keys := list "cluster-key" -}}
{{- range .Values.accounts }}{{ $keys = append $keys (printf "token-%s" .) }}{{ end -}}
{{- toJson $keys -}}
{{- end }}
