// Each technology that has a known CVE, with where it runs. CVE, MitreData and Capec nodes are
// shared between tenants, so the tenant is checked on the technology and not on them.
MATCH (t:Technology {user_id: $userId, project_id: $projectId})
WHERE NOT t:Muted AND EXISTS { (t)-[:HAS_KNOWN_CVE]->(:CVE) }
RETURN t {
  .name, .version,
  linked_cves: [(t)-[:HAS_KNOWN_CVE]->(c:CVE) WHERE NOT c:Muted | c {
    .id, .severity, .description, .kev, cvss: toFloat(c.cvss), epss: toFloat(c.epss_score),
    cwes: [(c)-[:HAS_CWE]->(m:MitreData) | m.cwe_id],
    capecs: [(c)-[:HAS_CWE]->(:MitreData)-[:HAS_CAPEC]->(a:Capec) | a.capec_id]
  }],
  places: [
    (t)<-[:USES_TECHNOLOGY|HAS_TECHNOLOGY]-
    (p:IP|Port|Service|BaseURL|Endpoint {user_id: $userId, project_id: $projectId})
    | p {
      .address, .ip_address,
      url: coalesce(p.baseurl, p.url), port: toInteger(coalesce(p.number, p.port_number))
    }
  ]
} AS row
