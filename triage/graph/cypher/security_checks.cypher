// Missing headers, DNS records and open services, whichever kind of host they are attached to.
MATCH (v:Vulnerability {user_id: $userId, project_id: $projectId})
WHERE NOT v:Muted AND v.source = 'security_check'
RETURN v {
  .source, .type, .name, .description, .severity, .evidence, .recommendation, .missing_header,
  .url, .matched_at, .hostname, .matched_ip,
  .triage_status, .triage_source,
  stale_since: toString(v.stale_since),
  port: toInteger(v.port),
  places: [
    (v)<-[:HAS_VULNERABILITY]-
    (p:Domain|Subdomain|IP|BaseURL {user_id: $userId, project_id: $projectId})
    | p {.name, .address, .url, labels: labels(p)}
  ],
  confirmed_by: [
    (v)<-[:CONFIRMS]-(f:ChainFinding {user_id: $userId, project_id: $projectId})
    WHERE NOT f:Muted | f.finding_id
  ]
} AS row
