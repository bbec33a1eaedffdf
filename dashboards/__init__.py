"""The code behind the Grafana dashboards and Prometheus rules here. `python -m dashboards` writes them."""
