// Every certificate and what serves it. Its dates are stored as text, so the reader judges them.
MATCH (c:Certificate {user_id: $userId, project_id: $projectId})
WHERE NOT c:Muted
RETURN c {
  .subject_cn, .issuer, .is_valid,
  not_after: toString(c.not_after),
  places: [
    (c)<-[:HAS_CERTIFICATE]-(p:Endpoint|BaseURL|IP {user_id: $userId, project_id: $projectId})
    | p {.address, url: coalesce(p.baseurl, p.url)}
  ]
} AS row
