# Two servers that share PostgreSQL and a store, and no disk. docs/bucket.md says how to start them.
name: zz

x-store-keys: &store-keys
  AWS_ACCESS_KEY_ID: zz
  AWS_SECRET_ACCESS_KEY: ${STORE_SECRET:?see docs/bucket.md}

x-server: &server
  build:
    context: .
    dockerfile: Containerfile
  environment:
    <<: *store-keys
    AWS_ENDPOINT_URL: http://store:8333
    ZZ_STORAGE: s3://repos/zz
    ZZ_DATABASE: postgres://zz@database/zz
    PGPASSWORD: ${DATABASE_PASSWORD:?see docs/bucket.md}
  depends_on:
    database:
      condition: service_healthy
    bucket:
      condition: service_completed_successfully
  restart: unless-stopped
  # A server takes up to 30 seconds to finish what is under way.
  stop_grace_period: 40s

services:
  first:
    <<: *server
    command: [serve, --host, 0.0.0.0, --admin, "${ADMIN:?see docs/bucket.md}", --public-url, "http://localhost:7420"]
    ports: ["127.0.0.1:7420:7420"]

  second:
    <<: *server
    command: [serve, --host, 0.0.0.0, --admin, "${ADMIN:?see docs/bucket.md}", --public-url, "http://localhost:7421"]
    ports: ["127.0.0.1:7421:7420"]

  database:
    image: postgres:17
    environment:
      POSTGRES_USER: zz
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD:?see docs/bucket.md}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      # While it makes the database, PostgreSQL listens only on its socket file.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, zz]
      interval: 2s
      retries: 30
    restart: unless-stopped

  store:
    image: &seaweedfs chrislusf/seaweedfs:4.18
    command: [server, -s3, -ip=store, -ip.bind=0.0.0.0, -master.volumePreallocate=false]
    environment: *store-keys
    volumes: ["store:/data"]
    restart: unless-stopped

  # Makes the bucket, and ends.
  bucket:
    image: *seaweedfs
    entrypoint: [sh, -c]
    command:
      - |
        ask() { echo "$$1" | weed shell -master=store:9333 -filer=store:8888; }
        until ask s3.bucket.list | grep -qw repos; do ask "s3.bucket.create -name repos"; sleep 1; done
        until wget -q -O /dev/null http://store:8333/healthz; do sleep 1; done
    depends_on: [store]

volumes:
  database:
  store:
