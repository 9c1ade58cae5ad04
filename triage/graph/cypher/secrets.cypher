// Secrets and sensitive files, from GitHub and from the web. Their values are not selected.
MATCH (s:GithubSecret|GithubSensitiveFile|Secret|TrufflehogFinding
  {user_id: $userId, project_id: $projectId})
WHERE NOT s:Muted
RETURN s {
  .severity, .verified, .repository, .source_url, .base_url,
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
