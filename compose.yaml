# The demo, watched by Prometheus and Grafana: `docker compose up --build`, then http://localhost:3000.
name: sidecar

services:
  demo:
    build: .
    command: [demo, --duration, "0", --ops-host, 0.0.0.0, --ops-port, "9464"]
    read_only: true
    tmpfs: [/tmp]

  prometheus:
    image: docker.io/prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./compose/prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ./dashboards/rules.yaml:/etc/dashboards/rules.yaml:ro

  grafana:
    image: docker.io/grafana/grafana:12.3.0
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/dashboards/overview.json
    volumes:
      - ./compose/grafana-datasource.yaml:/etc/grafana/provisioning/datasources/sidecar.yaml:ro
      - ./compose/grafana-dashboards.yaml:/etc/grafana/provisioning/dashboards/sidecar.yaml:ro
      - ./dashboards:/etc/dashboards:ro
