// Every name and every address, each in its own row, so that none depends on a link to another.
MATCH (h:Domain|Subdomain|IP {user_id: $userId, project_id: $projectId})
RETURN h {
  .name, .address,
  resolves_to: [(h)-[:RESOLVES_TO]->(i:IP {user_id: $userId, project_id: $projectId}) | i.address],
  ports: [
    (h)-[:HAS_PORT]->(p:Port {user_id: $userId, project_id: $projectId})
    | p {
      .number, .protocol,
      services: [
        (p)-[:RUNS_SERVICE]->(s:Service {user_id: $userId, project_id: $projectId})
        | s {.name, .product, .version}
      ]
    }
  ],
  urls: [
    (h)-[:HAS_BASE_URL|HAS_BASEURL]->(b:BaseURL {user_id: $userId, project_id: $projectId})
    | b.url
  ] + [
    (h)-[:HAS_PORT]->(:Port)-[:RUNS_SERVICE]->(:Service)-[:SERVES_URL]->
    (b:BaseURL {user_id: $userId, project_id: $projectId})
    | b.url
  ]
} AS row
