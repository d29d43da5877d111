{{/* What the servers' pods and the test's have in common. */}}
{{- define "statekeel.podDefaults" -}}
serviceAccountName: {{ include "statekeel.serviceAccount" . | quote }}
automountServiceAccountToken: false
{{- /* Or a Service named statekeel would set STATEKEEL_PORT to tcp://… */}}
enableServiceLinks: false
securityContext: {{- toYaml .Values.podSecurityContext | nindent 2 }}
{{- with .Values.imagePullSecrets }}
imagePullSecrets: {{- toYaml . | nindent 2 }}
{{- end }}
{{- with .Values.priorityClassName }}
priorityClassName: {{ quote . }}
{{- end }}
{{- end }}

{{- define "statekeel.containerDefaults" -}}
{{- with .Values.image -}}
{{- if .digest -}}
image: {{ printf "%s@%s" .repository .digest | quote }}
{{- else -}}
image: {{ printf "%s:%v" .repository (.tag | default $.Chart.AppVersion) | quote }}
{{- end }}
imagePullPolicy: {{ .pullPolicy }}
{{- end }}
securityContext: {{- toYaml .Values.securityContext | nindent 2 }}
{{- end }}

{{/* Takes (list $ ROLE_VALUES). */}}
{{- define "statekeel.placement" -}}
{{- range $field := list "nodeSelector" "tolerations" "affinity" }}
{{- with get (last $) $field | default (get (first $).Values $field) }}
{{ $field }}: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}
