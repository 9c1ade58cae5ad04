// Secrets and sensitive files, from GitHub and from the web, and what else a site's scripts give
// away. Their values are not selected.
MATCH (s:GithubSecret|GithubSensitiveFile|Secret|TrufflehogFinding|JsReconFinding
  {user_id: $userId, project_id: $projectId})
WHERE NOT s:Muted AND NOT (s:JsReconFinding AND coalesce(s.severity, '') = 'info')
RETURN s {
  .severity, .verified, .repository, .source_url, .base_url,
  .finding_type, .package_name, .validation_status,
  .triage_status, .triage_source,
  stale_since: toString(s.stale_since),
  validated_at: toString(s.validated_at),
  labels: labels(s),
  secret_type: coalesce(s.secret_type, s.detector_name),
  path: coalesce(s.path, s.file),
  line: toInteger(s.line),
  matches: toInteger(s.matches),
  files: [
    (s)<-[:CONTAINS_SECRET|CONTAINS_SENSITIVE_FILE]-
    (p:GithubPath {user_id: $userId, project_id: $projectId})
    | p {.repository, .path}
  ]
} AS row
