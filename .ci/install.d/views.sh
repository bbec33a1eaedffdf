# A browser for the page, a terminal for `top`, and the shells that `sidecar env` writes for.
set -euo pipefail

for program in chromium tmux fish; do
  command -v "$program" >/dev/null || apt-get install -y --no-install-recommends "$program"
done
[ -x .tools/powershell/bin/pwsh ] || micromamba create -y -p .tools/powershell -c conda-forge powershell
mkdir -p .tools/bin
ln -sf ../powershell/powershell/pwsh .tools/bin/pwsh
