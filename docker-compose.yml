# Workers that serve IDs over HTTP, on each kind of Redis. For trying things out: nothing here has a real password.
#
#   docker compose up --detach --scale worker=5
#   docker compose exec worker slotflake workers
#   curl --oauth2-bearer local-example-token "http://$(docker compose port worker 8080)/ids?count=3"
#
# The profiles sentinel, cluster and quorum add sentinel-worker, cluster-worker and quorum-worker:
#
#   docker compose --profile sentinel up --detach
#   docker compose kill sentinel-redis-1
#
# The profile tickets adds two MariaDB servers, one for odd tickets and one for even:
#
#   docker compose run --rm tickets init
#   docker compose run --rm tickets next
name: slotflake

x-slotflake: &slotflake
  build: { context: ., dockerfile: examples/docker/Dockerfile }
  init: true

x-worker: &worker
  <<: *slotflake
  command: serve --host 0.0.0.0 --port 8080 --token local-example-token
  ports: ["127.0.0.1::8080"]
  restart: on-failure
  deploy: { replicas: 3 }

x-redis: &redis
  image: redis:7.4
  healthcheck: { test: [CMD, redis-cli, ping], interval: 1s, retries: 30 }

x-healthy: &healthy
  condition: service_healthy

x-sentinel: &sentinel
  <<: *redis
  profiles: [sentinel]
  depends_on: { sentinel-redis-1: *healthy, sentinel-redis-2: *healthy }
  healthcheck: { test: [CMD, redis-cli, -p, "26379", ping], interval: 1s, retries: 30 }
  # A sentinel keeps its state in its configuration file, so a restart must not write that again.
  command:
    - sh
    - -c
    - |
      [ -f sentinel.conf ] || cat > sentinel.conf <<END
      sentinel monitor main 172.28.64.11 6379 2
      sentinel down-after-milliseconds main 5000
      sentinel failover-timeout main 15000
      END
      exec redis-server sentinel.conf --sentinel

x-cluster-node: &cluster-node
  <<: *redis
  profiles: [cluster]
  command: redis-server --cluster-enabled yes --cluster-node-timeout 5000

x-mariadb: &mariadb
  image: mariadb:11.4
  profiles: [tickets]
  environment:
    MARIADB_RANDOM_ROOT_PASSWORD: "1"
    MARIADB_DATABASE: tickets
    MARIADB_USER: tickets
    MARIADB_PASSWORD: tickets
  healthcheck: { test: [CMD, healthcheck.sh, --connect, --innodb_initialized], interval: 2s, retries: 60 }

services:
  redis: *redis
  worker:
    <<: *worker
    environment: { REDIS_URL: "redis://redis:6379" }
    depends_on: { redis: *healthy }

  sentinel-redis-1:
    <<: *redis
    profiles: [sentinel]
    networks: { default: { ipv4_address: 172.28.64.11 } }
  sentinel-redis-2:
    <<: *redis
    profiles: [sentinel]
    command: redis-server --replicaof 172.28.64.11 6379
    networks: { default: { ipv4_address: 172.28.64.12 } }
  sentinel-1: *sentinel
  sentinel-2: *sentinel
  sentinel-3: *sentinel
  sentinel-worker:
    <<: *worker
    profiles: [sentinel]
    environment: { REDIS_URL: "redis+sentinel://sentinel-1:26379,sentinel-2:26379,sentinel-3:26379/main" }
    depends_on: { sentinel-1: *healthy, sentinel-2: *healthy, sentinel-3: *healthy }

  cluster-1: { <<: *cluster-node, networks: { default: { ipv4_address: 172.28.64.21 } } }
  cluster-2: { <<: *cluster-node, networks: { default: { ipv4_address: 172.28.64.22 } } }
  cluster-3: { <<: *cluster-node, networks: { default: { ipv4_address: 172.28.64.23 } } }
  cluster-4: { <<: *cluster-node, networks: { default: { ipv4_address: 172.28.64.24 } } }
  cluster-5: { <<: *cluster-node, networks: { default: { ipv4_address: 172.28.64.25 } } }
  cluster-6: { <<: *cluster-node, networks: { default: { ipv4_address: 172.28.64.26 } } }
  cluster-create:
    image: redis:7.4
    profiles: [cluster]
    depends_on:
      cluster-1: *healthy
      cluster-2: *healthy
      cluster-3: *healthy
      cluster-4: *healthy
      cluster-5: *healthy
      cluster-6: *healthy
    command:
      - sh
      - -c
      - >-
        redis-cli -h cluster-1 cluster info | grep -q cluster_slots_assigned:16384 ||
        redis-cli --cluster create $$(seq -f 172.28.64.%g:6379 21 26) --cluster-replicas 1 --cluster-yes
  cluster-worker:
    <<: *worker
    profiles: [cluster]
    environment: { REDIS_URL: "redis+cluster://cluster-1:6379,cluster-2:6379,cluster-3:6379" }
    depends_on: { cluster-create: { condition: service_completed_successfully } }

  quorum-1: { <<: *redis, profiles: [quorum] }
  quorum-2: { <<: *redis, profiles: [quorum] }
  quorum-3: { <<: *redis, profiles: [quorum] }
  quorum-worker:
    <<: *worker
    profiles: [quorum]
    command: >-
      serve --host 0.0.0.0 --port 8080 --token local-example-token
      --redis redis://quorum-1:6379 --redis redis://quorum-2:6379 --redis redis://quorum-3:6379
    depends_on: { quorum-1: *healthy, quorum-2: *healthy, quorum-3: *healthy }

  tickets-odd:
    <<: *mariadb
    command: --auto-increment-increment=2 --auto-increment-offset=1
  tickets-even:
    <<: *mariadb
    command: --auto-increment-increment=2 --auto-increment-offset=2
  tickets:
    <<: *slotflake
    profiles: [tickets]
    entrypoint:
      - sh
      - -c
      - >-
        exec slotflake tickets "$$@"
        --mysql mysql://tickets:tickets@tickets-odd/tickets --mysql mysql://tickets:tickets@tickets-even/tickets
      - tickets
    command: [init]
    depends_on: { tickets-odd: *healthy, tickets-even: *healthy }

networks:
  default:
    ipam:
      # Sentinels and Cluster nodes know their peers by address, and a stopped container loses its name.
      # So those servers have fixed addresses, below the range that Docker hands out.
      config: [{ subnet: 172.28.64.0/22, ip_range: 172.28.66.0/23 }]
