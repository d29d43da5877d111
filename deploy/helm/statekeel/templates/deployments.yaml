{{- $embedded := .Values.embedded.enabled }}
{{- $scheme := include "statekeel.scheme" . }}
{{- range $role := include "statekeel.roles" . | splitList " " }}
{{- $own := get $.Values (ternary "api" $role $embedded) }}
{{- $selector := include "statekeel.roleSelector" (list $ $role) }}
{{- $files := include "statekeel.secretFiles" (list $ $role) | fromYaml }}
{{- $annotations := deepCopy $.Values.podAnnotations }}
{{- if include "statekeel.redisUrlIsSecret" $ }}
{{- $_ := set $annotations "checksum/redis-url" (sha256sum $.Values.redis.url) }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "statekeel.metadata" (list $ $role) | nindent 2 }}
    app.kubernetes.io/component: {{ $role }}
spec:
  {{- if $embedded }}
  replicas: 1
  # Only one process may use the folder at a time.
  strategy: { type: Recreate }
  {{- else }}
  {{- if not (dig "autoscaling" "enabled" false $own) }}
  replicas: {{ $own.replicas }}
  {{- end }}
  minReadySeconds: 5
  strategy:
    type: RollingUpdate
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  {{- end }}
  selector:
    matchLabels: {{- $selector | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (fromYaml $selector) $.Values.podLabels (include "statekeel.releaseLabels" $ | fromYaml) | toYaml | nindent 8 }}
      {{- with $annotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- include "statekeel.podDefaults" $ | nindent 6 }}
      {{- include "statekeel.placement" (list $ $own) | indent 6 }}
      {{- /* Time to hand partitions over and finish requests, on top of the delay. */}}
      terminationGracePeriodSeconds: {{ add 30 ($own.stopDelaySeconds | default 0) }}
      topologySpreadConstraints:
        {{- with $own.topologySpreadConstraints | default $.Values.topologySpreadConstraints }}
        {{- range . }}
        - {{- merge (deepCopy .) (ternary dict (dict "labelSelector" (dict "matchLabels" (fromYaml $selector))) (hasKey . "labelSelector")) | toYaml | nindent 10 }}
        {{- end }}
        {{- else }}
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- $selector | nindent 14 }}
        {{- end }}
        {{- end }}
      containers:
        - name: statekeel
          {{- include "statekeel.containerDefaults" $ | nindent 10 }}
          args: [serve]
          env: {{- include "statekeel.env" (list $ $role) | nindent 12 }}
          ports:
            - { name: {{ $scheme }}, containerPort: {{ $own.port }} }
          startupProbe:
            httpGet: { path: /healthz, port: {{ $scheme }}, scheme: {{ upper $scheme }} }
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: {{ $scheme }}, scheme: {{ upper $scheme }} }
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: "/readyz?rollout", port: {{ $scheme }}, scheme: {{ upper $scheme }} }
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 3
          resources: {{- toYaml $own.resources | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - { name: tmp, mountPath: /tmp }
            {{- if $embedded }}
            - { name: data, mountPath: /var/lib/statekeel }
            {{- end }}
            {{- /* No subPath: a file mounted with one never changes. */}}
            {{- range $volume, $_ := $files }}
            - { name: {{ $volume }}, mountPath: /etc/statekeel/{{ $volume }}, readOnly: true }
            {{- end }}
            {{- with $.Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - { name: tmp, emptyDir: {} }
        {{- if $embedded }}
        - name: data
          persistentVolumeClaim:
            claimName: {{ $.Values.embedded.persistence.existingClaim | default (printf "%s-data" (include "statekeel.fullname" $)) | quote }}
        {{- end }}
        {{- range $volume, $source := $files }}
        - name: {{ $volume }}
          secret:
            secretName: {{ quote $source.secret }}
            defaultMode: 288 # 0440
            items:
              {{- range values $source.keys | uniq | sortAlpha }}
              - { key: {{ quote . }}, path: {{ quote . }} }
              {{- end }}
        {{- end }}
        {{- with $.Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
{{- end }}
