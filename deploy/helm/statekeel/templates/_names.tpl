{{- define "statekeel.name" -}}
{{ .Values.nameOverride | default .Chart.Name | trunc 53 | trimSuffix "-" }}
{{- end }}

{{/* 53 characters leave room for "-projector". */}}
{{- define "statekeel.fullname" -}}
{{- $name := include "statekeel.name" . }}
{{- $full := ternary .Release.Name (printf "%s-%s" .Release.Name $name) (contains $name .Release.Name) }}
{{- .Values.fullnameOverride | default $full | trunc 53 | trimSuffix "-" }}
{{- end }}

{{/* Selectors cannot change once installed. */}}
{{- define "statekeel.selector" -}}
app.kubernetes.io/name: {{ include "statekeel.name" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Takes (list $ ROLE). */}}
{{- define "statekeel.roleSelector" -}}
{{ include "statekeel.selector" (first .) }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* A name of its own keeps the test pod out of the Services. */}}
{{- define "statekeel.testSelector" -}}
app.kubernetes.io/name: {{ include "statekeel.name" . }}-test
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "statekeel.releaseLabels" -}}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end }}

{{/* Takes (list $ SUFFIX). The labels come last, so that a caller can add to them. */}}
{{- define "statekeel.metadata" -}}
{{- $root := first . -}}
name: {{ list (include "statekeel.fullname" $root) (last .) | compact | join "-" | quote }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "statekeel.selector" $root | nindent 2 }}
  {{- include "statekeel.releaseLabels" $root | nindent 2 }}
{{- end }}

{{/* The Deployments, with spaces between. The first one serves clients. */}}
{{- define "statekeel.roles" -}}
{{ ternary "embedded" "api writer projector" .Values.embedded.enabled }}
{{- end }}

{{- define "statekeel.apiRole" -}}
{{ include "statekeel.roles" . | splitList " " | first }}
{{- end }}

{{- define "statekeel.scheme" -}}
{{ ternary "https" "http" .Values.tls.enabled }}
{{- end }}

{{- define "statekeel.host" -}}
{{ include "statekeel.fullname" . }}.{{ .Release.Namespace }}.svc
{{- end }}

{{- define "statekeel.url" -}}
{{ include "statekeel.scheme" . }}://{{ include "statekeel.host" . }}:{{ .Values.service.port }}
{{- end }}

{{- define "statekeel.serviceAccount" -}}
{{ .Values.serviceAccount.name | default (ternary (include "statekeel.fullname" .) "default" .Values.serviceAccount.create) }}
{{- end }}
