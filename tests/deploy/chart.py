"""Renders the chart, and reads the examples of its manual."""

import json
import re

from tests.deploy.cluster import NAMESPACE
from tests.deploy.files import ROOT, documents, run

CHART = ROOT / "helm"


def example(name):
    """The manual's YAML block whose first line is that comment."""
    manual = (ROOT / "docs/kubernetes.md").read_text()
    return re.search(rf"```yaml\n(# {re.escape(name)}\n.*?)```", manual, re.DOTALL)[1]


def render(values, chart=CHART):
    return documents(
        run("helm", "template", "coder", chart, "-n", NAMESPACE, "-f", "-", input=json.dumps(values))
    )


def notes(values):
    printed = run("helm", "install", "coder", CHART, "--dry-run=client", "-f", "-", input=json.dumps(values))
    return printed.partition("\nNOTES:\n")[2]


def one(objects, *kinds):
    [found] = [candidate for candidate in objects if candidate["kind"] in kinds]
    return found


def pod_of(objects):
    template = one(objects, "Deployment", "Job")["spec"]["template"]
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        **template,
        "metadata": template["metadata"] | {"name": "coder"},
    }


def config_of(objects):
    [text] = [text for each in objects if (text := each.get("data", {}).get("config.yaml"))]
    return text


def variables(container):
    return {variable["name"]: variable.get("value") for variable in container["env"]}
