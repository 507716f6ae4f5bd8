{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "sandkeep.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "sandkeep.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 8421}]
      from:
        - podSelector:
            matchLabels:
              {{- include "sandkeep.selector" . | nindent 14 }}
    - ports: [{port: 8420}]
      {{- with .Values.networkPolicy.clients }}
      from: {{ toJson . }}
      {{- end }}
{{- end }}
