// Each chain with its targets. Only the first step is linked to it, so we count by chain_id.
MATCH (a:AttackChain {user_id: $userId, project_id: $projectId})
WHERE NOT a:Muted
OPTIONAL MATCH (f:ChainFinding {user_id: $userId, project_id: $projectId})
WHERE f.chain_id = a.chain_id AND NOT f:Muted
WITH a, count(f) AS findings
OPTIONAL MATCH (x:ChainFailure {user_id: $userId, project_id: $projectId})
WHERE x.chain_id = a.chain_id
WITH a, findings, count(x) AS failures
RETURN a {
  .chain_id, .title, .objective, .status, .attack_path_type, .final_outcome,
  steps: toInteger(a.total_steps),
  findings: findings,
  failures: failures,
  places: [
    (a)-[:CHAIN_TARGETS]->(p:Domain|Subdomain|IP|Port {user_id: $userId, project_id: $projectId})
    | p {.name, .address, .ip_address, labels: labels(p), port: toInteger(p.number)}
  ],
  cve_ids: [(a)-[:CHAIN_TARGETS]->(c:CVE) | c.id]
} AS row
