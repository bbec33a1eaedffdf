# Prometheus and promtool.
set -euo pipefail

command -v prometheus >/dev/null || apt-get install -y --no-install-recommends prometheus
