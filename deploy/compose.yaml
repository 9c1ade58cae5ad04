# The server with PostgreSQL, and Neo4j under `--profile neo4j`. docs/deploy.md has the steps.
name: cypherfix

services:
  server:
    build:
      context: ..
      args:
        TOOLCHAINS: ${TOOLCHAINS:-}
    env_file: .env  # GITHUB_TOKEN, a model's key and any other variable of CypherFix
    environment:
      DATABASE_URL: postgresql://cypherfix@postgres/cypherfix
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
    ports: ["127.0.0.1:8090:8090"]
    volumes: ["state:/var/lib/cypherfix"]
    depends_on:
      postgres: {condition: service_healthy}
    restart: unless-stopped
    shm_size: 1gb  # Ray's object store takes 512 MiB, and Docker gives 64
    stop_grace_period: 1m  # campaigns get 15 s to come to rest, and then Ray stops
    cap_drop: [ALL]
    security_opt:
      - no-new-privileges:true
      # Bubblewrap needs these three. Without them, no repository's tests can run.
      - seccomp=seccomp.json  # Docker's own filter refuses user namespaces
      - apparmor=unconfined  # Docker's own profile refuses every mount
      - systempaths=unconfined  # the kernel mounts no new /proc where parts of the old are hidden

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: cypherfix
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP: while the image sets a new database up, it answers on its socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=cypherfix]
      interval: 5s
      start_period: 1m
    restart: unless-stopped

  neo4j:
    image: neo4j:5.26
    profiles: [neo4j]
    environment:
      # Compose would demand a required variable without the profile too. The image itself
      # refuses to start on an empty password.
      NEO4J_AUTH: neo4j/${NEO4J_PASSWORD:-}
      NEO4J_dbms_usage__report_enabled: "false"
    ports: ["127.0.0.1:7474:7474", "127.0.0.1:7687:7687"]
    volumes: ["neo4j:/data"]
    restart: unless-stopped

volumes:
  state:
  postgres:
  neo4j:
