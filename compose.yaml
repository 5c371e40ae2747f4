# Three nodes. Clients on this machine use 127.0.0.1:9092, and other containers node1:9092.
name: tidemark

x-node: &node
  build: .
  restart: unless-stopped
  stop_grace_period: 5m
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-settings: &settings
  TIDEMARK_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093,HOST://:19092
  TIDEMARK_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,HOST:PLAINTEXT
  TIDEMARK_CONTROLLER_QUORUM_VOTERS: 1@node1:9093,2@node2:9093,3@node3:9093
  TIDEMARK_MIN_INSYNC_REPLICAS: "2"

services:
  node1:
    <<: *node
    environment:
      <<: *settings
      TIDEMARK_NODE_ID: "1"
      TIDEMARK_ADVERTISED_LISTENERS: PLAINTEXT://node1:9092,HOST://127.0.0.1:9092
    ports: ["127.0.0.1:9092:19092", "127.0.0.1:9292:9292"]
    volumes: ["node1:/var/lib/tidemark"]

  node2:
    <<: *node
    environment:
      <<: *settings
      TIDEMARK_NODE_ID: "2"
      TIDEMARK_ADVERTISED_LISTENERS: PLAINTEXT://node2:9092,HOST://127.0.0.1:9093
    ports: ["127.0.0.1:9093:19092", "127.0.0.1:9293:9292"]
    volumes: ["node2:/var/lib/tidemark"]

  node3:
    <<: *node
    environment:
      <<: *settings
      TIDEMARK_NODE_ID: "3"
      TIDEMARK_ADVERTISED_LISTENERS: PLAINTEXT://node3:9092,HOST://127.0.0.1:9094
    ports: ["127.0.0.1:9094:19092", "127.0.0.1:9294:9292"]
    volumes: ["node3:/var/lib/tidemark"]

volumes:
  node1:
  node2:
  node3:
