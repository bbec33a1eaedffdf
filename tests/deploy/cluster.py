"""A real Kubernetes API server on loopback. It has no nodes, so nothing that it accepts runs."""

import json
import secrets
import subprocess
from contextlib import contextmanager

import trustme

from tests.deploy.files import run
from tests.programs.process import eventually, free_port, serving

NAMESPACE = "agents"


class Cluster:
    def __init__(self, kubeconfig):
        self.options = ["--kubeconfig", kubeconfig, "--namespace", NAMESPACE]
        self._cache = kubeconfig.with_name("cache")

    def kubectl(self, *arguments, objects=()):
        listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": list(objects)})
        return run("kubectl", *self.options, "--cache-dir", self._cache, *arguments, input=listed)

    def dry_run(self, objects):
        self.kubectl("apply", "--dry-run=server", "--warnings-as-errors", "-f", "-", objects=objects)

    async def prepare(self):
        """Make a namespace that enforces the restricted profile, and define the operator's kinds."""
        await eventually(lambda: self.kubectl("get", "--raw", "/readyz"), patience=100)
        labels = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
        objects = [
            {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE, "labels": labels}},
            {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default"}},
            *map(_operator_kind, ("PodMonitor", "PrometheusRule")),
        ]
        self.kubectl("create", "-f", "-", objects=objects)
        await eventually(lambda: self.kubectl("get", "podmonitors,prometheusrules"))


def _operator_kind(kind):
    """A stand-in for the Prometheus Operator's definition. It accepts any spec."""
    plural, group = f"{kind.lower()}s", "monitoring.coreos.com"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
        },
    }


@contextmanager
def api_server(folder):
    store, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    etcd = [
        "etcd",
        f"--data-dir={folder / 'etcd'}",
        f"--listen-client-urls={store}",
        f"--advertise-client-urls={store}",
        f"--listen-peer-urls={peer}",
        f"--initial-advertise-peer-urls={peer}",
        f"--initial-cluster=default={peer}",
    ]
    port, token = free_port(), secrets.token_hex()
    (folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
    trustme.CA().private_key_pem.write_to_path(folder / "accounts.key")
    server = [
        "kube-apiserver",
        f"--etcd-servers={store}",
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",  # it would refuse a loopback address
        f"--secure-port={port}",
        f"--cert-dir={folder}",
        f"--token-auth-file={folder / 'tokens.csv'}",
        "--service-account-issuer=https://127.0.0.1",
        f"--service-account-key-file={folder / 'accounts.key'}",
        f"--service-account-signing-key-file={folder / 'accounts.key'}",
        "--service-cluster-ip-range=10.0.0.0/24",
    ]
    address = {"server": f"https://127.0.0.1:{port}", "certificate-authority": "apiserver.crt"}
    kubeconfig = {
        "clusters": [{"name": "test", "cluster": address}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    (folder / "kubeconfig").write_text(json.dumps(kubeconfig))
    with (
        serving(etcd, f"{store}/health", folder / "etcd.log"),
        (folder / "apiserver.log").open("wb") as log,
        subprocess.Popen(server, stdout=log, stderr=log) as process,
    ):
        try:
            yield Cluster(folder / "kubeconfig")
        finally:
            process.kill()
