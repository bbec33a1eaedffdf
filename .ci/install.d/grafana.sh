# Grafana's own types for dashboards, and the compiler that checks ours against them.
set -euo pipefail

mkdir -p .tools/grafana
npm install --silent --prefix .tools/grafana @grafana/schema@13.2.3 typescript@5
