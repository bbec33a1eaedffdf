global:
  scrape_interval: 5s
  evaluation_interval: 15s
rule_files: [../dashboards/rules.yaml]
scrape_configs:
  - job_name: sidecar
    static_configs:
      - targets: ["demo:9464"]
        labels: {namespace: demo}
