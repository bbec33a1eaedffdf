# Helm, kubectl, a real API server with its etcd, and Compose to check the compose file.
set -euo pipefail

[ -x .tools/kubernetes/bin/kube-apiserver ] ||
    micromamba create -y -p "$PWD/.tools/kubernetes" -c conda-forge \
        kubernetes-helm kubernetes-client kubernetes-server etcd
[ -d .tools/compose/conda-meta ] || micromamba create -y -p "$PWD/.tools/compose" -c conda-forge docker-compose

mkdir -p .tools/bin
ln -sf "$PWD"/.tools/kubernetes/bin/{helm,kubectl,kube-apiserver,etcd} .tools/bin/
ln -sf "$(find "$PWD/.tools/compose" -name docker-compose -type f -executable -print -quit)" .tools/bin/
