#!/usr/bin/env bash
set -euo pipefail
[ -x .tools/valkey/bin/valkey-server ] || micromamba create -q -y -p .tools/valkey -c conda-forge valkey-server
mkdir -p .tools/bin
ln -sf ../valkey/bin/valkey-server .tools/bin/
