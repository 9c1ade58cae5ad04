// What attack chains achieved, at any step. Their notes on the way are not findings.
MATCH (f:ChainFinding {user_id: $userId, project_id: $projectId})
WHERE NOT f:Muted AND f.finding_type IN [
  'exploit_success', 'credential_found', 'access_gained', 'privilege_escalation',
  'vulnerability_confirmed', 'remote_code_execution', 'data_exfiltration', 'lateral_movement',
  'persistence_established', 'session_hijacked', 'denial_of_service_success'
]
RETURN f {
  .finding_id, .chain_id, .finding_type, .attack_type, .severity, .title, .description, .evidence,
  .cve_ids, .target_ip,
  port: toInteger(f.target_port),
  tools: [(f)<-[:PRODUCED]-(s:ChainStep {user_id: $userId, project_id: $projectId}) | s.tool_name],
  places: [
    (f)-[:FOUND_ON|FINDING_AFFECTS_ENDPOINT|FINDING_AFFECTS_PORT]->
    (p:IP|Subdomain|Port|Endpoint {user_id: $userId, project_id: $projectId})
    | p {
      .name, .address, .ip_address, .baseurl, .path, .method,
      labels: labels(p), port: toInteger(p.number)
    }
  ],
  linked_cves: [(f)-[:FINDING_RELATES_CVE]->(c:CVE) WHERE NOT c:Muted | c {
    .id, .severity, .description, .kev, cvss: toFloat(c.cvss), epss: toFloat(c.epss_score),
    cwes: [(c)-[:HAS_CWE]->(m:MitreData) | m.cwe_id],
    capecs: [(c)-[:HAS_CWE]->(:MitreData)-[:HAS_CAPEC]->(a:Capec) | a.capec_id]
  }]
} AS row
