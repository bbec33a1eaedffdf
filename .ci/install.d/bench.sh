# What the benchmark compares the sidecar with, each in its own environment. CI needs the first two only;
# `python -m tests.bench` names the others when it misses them.
set -euo pipefail

from_pypi() {
    uv venv -q --allow-existing "$folder"
    uv pip install -q -p "$folder" "$@"
}

for program in ${*:-nginx tensorzero}; do
    folder=.tools/peers/$program
    mkdir -p "$folder"
    case $program in
    nginx) command -v nginx >/dev/null || apt-get install -y --no-install-recommends nginx ;;
    tensorzero) from_pypi tensorzero==2026.6.0 ;;
    litellm) from_pypi 'litellm[proxy]==1.108.36' prometheus-client ;;
    portkey) npm install --silent --ignore-scripts --prefix "$folder" @portkey-ai/gateway@1.15.2 @hono/node-server@1.13.8 ;;
    aiohttp) ;; # the sidecar has it already
    valkey) bash .ci/install.d/valkey.sh ;;
    py-spy) from_pypi py-spy ;;
    esac
    touch "$folder/.installed"
done
command -v ip >/dev/null || apt-get install -y --no-install-recommends iproute2
