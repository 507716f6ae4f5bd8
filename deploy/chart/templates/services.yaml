apiVersion: v1
kind: Service
metadata:
  {{- include "sandkeep.metadata" . | nindent 2 }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "sandkeep.selector" . | nindent 4 }}
  ports:
    - {name: http, port: {{ .Values.service.port }}, targetPort: http}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "sandkeep.name" . }}-peers
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "sandkeep.labels" . | nindent 4 }}
spec:
  clusterIP: None
  # A sandbox has one home, so its peers must find that pod whatever its state.
  publishNotReadyAddresses: true
  selector:
    {{- include "sandkeep.selector" . | nindent 4 }}
  ports:
    - {name: peers, port: 8421, targetPort: peers}
