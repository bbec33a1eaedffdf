# A real receiver of OTLP spans: Arize Phoenix, which needs an older OpenTelemetry SDK than ours.
set -euo pipefail

mkdir -p .tools/bin
uv venv -q --allow-existing .tools/phoenix
uv pip install -q -p .tools/phoenix arize-phoenix 'opentelemetry-sdk<1.46'
ln -sf ../phoenix/bin/phoenix .tools/bin/
