{{/* Every replica's config.toml: the operator's own, with the chart's keys added. */}}
{{- define "sandkeep.config" -}}
{{- $own := fromToml .Values.config -}}
{{- include "sandkeep.checkOwnConfig" $own -}}
{{- $name := include "sandkeep.name" . -}}
{{- $host := printf "%s.%s.svc" $name .Release.Namespace -}}
{{- $scheme := ternary "https" "http" (not (empty (dig "http" "certificate" "" $own))) -}}

{{- $peers := list -}}
{{- range until (int .Values.replicas) -}}
  {{- $peers = append $peers (printf "%s-%d.%s-peers:8421" $name . $name) -}}
{{- end -}}
{{/* A replica that has been removed may stay in the operator's list. */}}
{{- $closed := list -}}
{{- range .Values.closed -}}
  {{- if lt (int .) (len $peers) }}{{ $closed = append $closed (int .) }}{{ end -}}
{{- end -}}
{{- $accounts := dict -}}
{{- range .Values.accounts -}}
  {{- $_ := set $accounts . (dict "token" (dict "file" (printf "/run/secrets/sandkeep/token-%s" .))) -}}
{{- end -}}
{{- $hosts := list $name (trimSuffix ".svc" $host) $host (printf "%s.cluster.local" $host) -}}

{{- $added := dict
  "public_url" (.Values.publicUrl | default (printf "%s://%s:%d" $scheme $host (int .Values.service.port)))
  "http" (dict "allowed_hosts" (concat (dig "http" "allowed_hosts" list $own) $hosts))
  "accounts" $accounts
  "cluster" (dict
    "replicas" $peers
    "closed" $closed
    "listen" (printf "%s:8421" (include "sandkeep.anyAddress" .))
    "key" (dict "file" "/run/secrets/sandkeep/cluster-key")) -}}

{{- with .Values.backup -}}
  {{- if .url -}}
    {{- $backup := dict "url" .url -}}
    {{- with .endpoint }}{{ $_ := set $backup "endpoint" . }}{{ end -}}
    {{- with .region }}{{ $_ := set $backup "region" . }}{{ end -}}
    {{- if .credentialsSecret -}}
      {{- $_ := set $backup "access_key_id" (dict "file" "/run/secrets/bucket/access-key-id") -}}
      {{- $_ := set $backup "secret_access_key" (dict "file" "/run/secrets/bucket/secret-access-key") -}}
    {{- end -}}
    {{- $_ := set $added "backup" $backup -}}
  {{- else if or .endpoint .region .credentialsSecret $own.backup -}}
    {{- fail "there are settings for a backup, but no backup.url" -}}
  {{- end -}}
{{- end -}}
{{- toToml (mergeOverwrite $own $added) -}}
{{- end }}

{{- define "sandkeep.checkOwnConfig" -}}
{{- with .Error }}{{ fail (printf "config is not TOML: %s" .) }}{{ end -}}
{{- $reasons := dict
  "state_dir" "it is on the replica's volume"
  "images_dir" "it is on the replica's volume"
  "public_url" "set publicUrl"
  "cluster" "set replicas and closed" -}}
{{- range $key, $reason := $reasons -}}
  {{- if hasKey $ $key }}{{ fail (printf "config cannot set %s: %s" $key $reason) }}{{ end -}}
{{- end -}}
{{- end }}

{{/* A removed replica's sandboxes cannot be reached, so it must first stop getting new ones. */}}
{{- define "sandkeep.checkScalingDown" -}}
{{- with lookup "v1" "ConfigMap" .Release.Namespace (include "sandkeep.name" .) -}}
  {{- $before := (fromToml (index .data "config.toml")).cluster -}}
  {{- range untilStep (int $.Values.replicas) (len $before.replicas) 1 -}}
    {{- if not (has (int64 .) ($before.closed | default list)) -}}
      {{- fail (printf "replica %d is open: add it to closed, and lower replicas once it holds no sandbox" .) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- end }}
