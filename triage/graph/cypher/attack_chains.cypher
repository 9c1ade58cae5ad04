// Each chain with its targets and its outcome. Its findings name it by chain_id.
MATCH (a:AttackChain {user_id: $userId, project_id: $projectId})
WHERE NOT a:Muted
RETURN a {
  .chain_id, .title, .objective, .status, .attack_path_type, .final_outcome,
  places: [
    (a)-[:CHAIN_TARGETS]->(p:Domain|Subdomain|IP|Port {user_id: $userId, project_id: $projectId})
    | p {.name, .address, .ip_address, labels: labels(p), port: toInteger(p.number)}
  ],
  cve_ids: [(a)-[:CHAIN_TARGETS]->(c:CVE) | c.id]
} AS row
