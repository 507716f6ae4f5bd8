{{- $name := include "sandkeep.name" . }}
{{- $config := include "sandkeep.config" . | fromToml }}
{{- $scheme := ternary "HTTPS" "HTTP" (hasKey $config.http "certificate") }}
{{- $stopping := .Values.stopping }}
{{- $bucketKeys := and .Values.backup.url .Values.backup.credentialsSecret -}}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "sandkeep.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  serviceName: {{ $name }}-peers
  # One replica that cannot start must not keep the others down. Upgrades still go one by one.
  podManagementPolicy: Parallel
  minReadySeconds: {{ .Values.minReadySeconds }}
  selector:
    matchLabels:
      {{- include "sandkeep.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "sandkeep.selector" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        # The daemon follows edits to all other keys, so only these restart it.
        checksum/config: {{ pick $config "public_url" "http" "backup" "audit_limit" | toJson | sha256sum }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ add $stopping.delaySeconds $stopping.drainSeconds $stopping.hibernateSeconds }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity:
        {{- with .Values.affinity }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    {{- include "sandkeep.selector" . | nindent 20 }}
        {{- end }}
      containers:
        - name: sandkeep
          {{- $repository := required "set image.repository to where you pushed the server's image" .Values.image.repository }}
          image: {{ printf "%s:%s" $repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - --listen={{ include "sandkeep.anyAddress" . }}:8420
            - --on-stop=hibernate
            - --drain={{ $stopping.drainSeconds }}s
          env: {{ toJson .Values.env }}
          securityContext:
            # The daemon makes containers, mounts and cgroups. Sandboxes get none of its rights.
            privileged: true
            readOnlyRootFilesystem: true
          ports:
            - {name: http, containerPort: 8420}
            - {name: peers, containerPort: 8421}
          resources: {{ toJson .Values.resources }}
          startupProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
            periodSeconds: 2
            failureThreshold: {{ div .Values.startupSeconds 2 }}
          # Patient, since a restart ends every step, and sandboxes may be using all the CPU.
          livenessProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
            periodSeconds: 20
            timeoutSeconds: 15
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http, scheme: {{ $scheme }}}
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            preStop:
              exec:
                command: [sleep, {{ quote $stopping.delaySeconds }}]
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: data, mountPath: /var/lib/sandkeep}
            - {name: config, mountPath: /etc/sandkeep, readOnly: true}
            - {name: keys, mountPath: /run/secrets/sandkeep, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            {{- if $bucketKeys }}
            - {name: bucket-keys, mountPath: /run/secrets/bucket, readOnly: true}
            {{- end }}
            {{- range .Values.volumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - name: config
          configMap: {name: {{ $name }}}
        - name: keys
          secret: {secretName: {{ include "sandkeep.secretName" . | quote }}, defaultMode: 0400}
        - name: tmp
          emptyDir: {}
        {{- if $bucketKeys }}
        - name: bucket-keys
          secret: {secretName: {{ quote $bucketKeys }}, defaultMode: 0400}
        {{- end }}
        {{- range .Values.volumes }}
        - {{ toJson . }}
        {{- end }}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.storage.className }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests:
            storage: {{ .Values.storage.size }}
