// Every vulnerability but the security checks, with all that it is attached to.
MATCH (v:Vulnerability {user_id: $userId, project_id: $projectId})
WHERE NOT v:Muted AND coalesce(v.source, '') <> 'security_check'
RETURN v {
  .id, .source, .name, .title, .description, .severity, .solution, .solution_type, .recommendation,
  .template_id, .matcher_name, .oid, .type, .vulnerability_type, .category, .evidence, .output,
  .tags, .state, .cve_ids, .cves, .cve_id, .aliases, .cwe_ids, .cisa_kev, .remediated,
  .is_dast_finding, .fuzzing_parameter, .matched_at, .endpoint,
  .target_hostname, .hostname, .host, .target_ip, .matched_ip, .ip_address,
  .advisory_id, .fixed_version, .package_version, .cvss_metrics,
  .triage_status, .triage_source,
  stale_since: toString(v.stale_since),
  port: toInteger(coalesce(v.target_port, v.port_number, v.port)),
  cvss: toFloat(coalesce(v.cvss_score, v.cvss)),
  qod: toInteger(v.qod),
  places: [
    (v)-[:FOUND_AT|AFFECTS_PARAMETER|AFFECTS|FOUND_ON|HAS_VULNERABILITY]-
    (p:Domain|Subdomain|IP|Port|Service|BaseURL|Endpoint|Parameter|Technology
      {user_id: $userId, project_id: $projectId})
    | p {
      .name, .version, .address, .ip_address, .url, .baseurl, .path, .method, .is_injectable,
      labels: labels(p), port: toInteger(coalesce(p.number, p.port_number))
    }
  ],
  packages: [
    (v)<-[:HAS_VULNERABILITY]-(d:Package {user_id: $userId, project_id: $projectId})
    | d {
      .purl, .ecosystem, .name, .version, .source_path,
      users: [
        (d)<-[:DEPENDS_ON]-
        (u:GithubRepository|BaseURL|SbomDocument {user_id: $userId, project_id: $projectId})
        | u {.name, .url, labels: labels(u)}
      ]
    }
  ],
  linked_cves: [(v)-[:HAS_CVE|INCLUDES_CVE]->(c:CVE) WHERE NOT c:Muted | c {
    .id, .severity, .description, .kev, cvss: toFloat(c.cvss), epss: toFloat(c.epss_score),
    cwes: [(c)-[:HAS_CWE]->(m:MitreData) | m.cwe_id],
    capecs: [(c)-[:HAS_CWE]->(:MitreData)-[:HAS_CAPEC]->(a:Capec) | a.capec_id]
  }],
  confirmed_by: [
    (v)<-[:CONFIRMS]-(f:ChainFinding {user_id: $userId, project_id: $projectId})
    WHERE NOT f:Muted | f.finding_id
  ]
} AS row
