# buildah, and a Debian root to stand in for the Dockerfile's base image, which needs a registry.
set -euo pipefail

command -v buildah >/dev/null && command -v debootstrap >/dev/null ||
    apt-get install -y --no-install-recommends buildah debootstrap

root=.tools/debian-root
if [ ! -e "$root/.complete" ]; then
    rm -rf "$root"
    mkdir -p .tools
    debootstrap --variant=minbase --include=python3,python3-venv,ca-certificates bookworm "$root"
    rm -rf "$root"/var/{cache,lib}/apt "$root"/usr/share/{doc,info,locale,man} # each build step copies the root
    touch "$root/.complete"
fi
# The build reaches the package index as this machine does, so it trusts what this machine trusts.
cp "${SSL_CERT_FILE:-/etc/ssl/certs/ca-certificates.crt}" "$root/etc/ssl/certs/ca-certificates.crt"
