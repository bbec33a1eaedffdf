import asyncio
import json
import re
import shutil
import sys
import sysconfig

import pytest

from sidecar.config.schema import Config
from sidecar.telemetry.log import read_records
from sidecar.telemetry.metrics import package_version
from tests.deploy.chart import CHART, config_of, example, notes, one, pod_of, render, variables
from tests.deploy.cluster import api_server
from tests.deploy.files import ROOT, documents, run
from tests.deploy.grafana import DASHBOARDS
from tests.programs.process import free_port, serving

pytestmark = pytest.mark.programs

[OWN_AGENT] = documents(example("coder.yaml"))
MONITORING = {
    "labels": {"release": "prometheus"},
    "podMonitor": {"enabled": True},
    "rules": {"enabled": True, "docsUrl": "https://git.example/sidecar/"},
    "dashboards": {"enabled": True},
}
MODES = {
    "example": {},
    "example job": {"workload": "Job"},
    "deployment": OWN_AGENT,
    "job": OWN_AGENT | {"workload": "Job", "job": {"parallelism": 50, "completions": 500}},
    "warned": {"config": {"budgets": {"per_day_usd": 5}, "linger": 0}, "monitoring": MONITORING},
    "monitoring alone": documents(example("monitoring.yaml"))[0],
    "everything": {
        "agent": {
            "image": "registry.example/coder:1",
            "env": [{"name": "OPENAI_BASE_URL", "value": "http://127.0.0.1:8787/v1"}],
            "volumeMounts": [{"name": "work", "mountPath": "/work"}],
        },
        "pod": {"labels": {"team": "search"}, "spec": {"volumes": [{"name": "work", "emptyDir": {}}]}},
        "config": {"retry": None, "limits": None, "admission": {"max_queue": 1_000_000}, "drain": 0.5},
        "fleet": {"secret": "valkey"},
        "env": [{"name": "SIDECAR_AGENT", "value": "other"}],
        "monitoring": MONITORING,
    },
}
each_mode = pytest.mark.parametrize("values", MODES.values(), ids=MODES)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with api_server(tmp_path_factory.mktemp("cluster")) as cluster:
        asyncio.run(cluster.prepare())
        yield cluster


def containers(values):
    spec = pod_of(render(values))["spec"]
    return spec["initContainers"][0], spec["containers"][0]


@each_mode
def test_the_chart_passes_strict_lint(values):
    run("helm", "lint", "--strict", CHART, "-f", "-", input=json.dumps(values))


@each_mode
def test_a_restricted_namespace_accepts_it_and_its_pod(cluster, values):
    objects = render(values)
    cluster.dry_run(objects if values.get("workload") == "none" else [*objects, pod_of(objects)])


def test_that_namespace_refuses_what_is_not_restricted(cluster):
    pod = pod_of(render({"agent": {"securityContext": {"allowPrivilegeEscalation": True}}}))
    with pytest.raises(AssertionError, match='violates PodSecurity "restricted'):
        cluster.dry_run([pod])


@each_mode
def test_its_config_passes_the_sidecars_check(values, tmp_path):
    (tmp_path / "config.yaml").write_text(config_of(render(values)))
    run(sys.executable, "-m", "sidecar", "check", env={"SIDECAR_HOME": str(tmp_path)})


def test_it_installs_upgrades_and_uninstalls(cluster):
    run("helm", *cluster.options, "install", "real", CHART)
    run("helm", *cluster.options, "upgrade", "real", CHART, "-f", "-", input=json.dumps(OWN_AGENT))
    assert OWN_AGENT["agent"]["image"] in cluster.kubectl("get", "deployment/real", "-o", "json")
    run("helm", *cluster.options, "uninstall", "real")


def test_the_manuals_helm_commands_work(tmp_path):
    (tmp_path / "helm").symlink_to(CHART)
    (tmp_path / "coder.yaml").write_text(example("coder.yaml"))
    commands = re.findall(
        r"^helm (?:upgrade --)?install (.*)", (ROOT / "docs/kubernetes.md").read_text(), re.M
    )

    assert len(commands) == 2
    for arguments in commands:
        rendered = documents(run("helm", "template", *arguments.split(), cwd=tmp_path))
        assert one(rendered, "Deployment")["metadata"]["name"] == "coder"
        assert pod_of(rendered)["spec"]["initContainers"][0]["image"] == "registry.example/llm-sidecar:0.1.0"


def test_keys_are_files_in_the_sidecar_alone():
    sidecar, agent = containers(OWN_AGENT)

    assert variables(sidecar)["ANTHROPIC_API_KEY_FILE"] == "/var/run/sidecar-keys/ANTHROPIC_API_KEY"
    assert "/var/run/sidecar-keys" in [mount["mountPath"] for mount in sidecar["volumeMounts"]]
    assert variables(agent)["ANTHROPIC_API_KEY"] == "sidecar"
    assert variables(agent)["ANTHROPIC_BASE_URL"] == "http://127.0.0.1:8787/anthropic"
    assert "volumeMounts" not in agent


def test_the_sidecar_is_native_and_shows_only_its_ops_port():
    sidecar, _ = containers({})

    assert (sidecar["restartPolicy"], sidecar["startupProbe"]["httpGet"]["path"]) == ("Always", "/readyz")
    assert sidecar["ports"] == [{"name": "sidecar-ops", "containerPort": 9464}]
    assert "--host" not in sidecar["args"]


@pytest.mark.parametrize(
    ("config", "seconds"),
    [
        ({}, 200),
        ({"drain": 0, "linger": 0}, 35),
        ({"drain": 0.5}, 81),
        ({"drain": None, "linger": None}, 155),
    ],
)
def test_the_grace_period_covers_the_agent_the_drain_and_the_last_scrape(config, seconds):
    assert pod_of(render({"config": config}))["spec"]["terminationGracePeriodSeconds"] == seconds


@pytest.mark.parametrize(
    ("values", "limit"),
    [
        ({}, "1280Mi"),
        ({"config": {"limits": {"max_held_mb": 32}}}, "384Mi"),
        ({"resources": {"limits": {"memory": "1Gi"}}}, "1Gi"),
    ],
)
def test_the_memory_limit_follows_what_may_be_held(values, limit):
    assert containers(values)[0]["resources"]["limits"] == {"memory": limit}


@pytest.mark.parametrize(
    ("values", "warning"),
    [
        ({}, None),
        ({"config": {"budgets": {"per_day_usd": 0}}}, "budgets.per_day_usd"),
        ({"config": {"admission": {"per_domain": 4}}}, "admission.per_domain"),
        ({"config": {"admission": {"per_domain": 4}}, "fleet": {"url": "valkey://valkey"}}, None),
        (
            {"config": {"admission": {"per_owner": 4}}, "env": [{"name": "SIDECAR_FLEET_URL", "value": "x"}]},
            None,
        ),
        ({"config": {"linger": 10}, "monitoring": MONITORING}, "config.linger to 25"),
    ],
)
def test_it_warns_of_limits_per_pod_and_of_a_short_linger(values, warning):
    for printed in (notes(values), config_of(render(values))):
        assert warning in printed.partition("WARNING")[2] if warning else "WARNING" not in printed


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"workload": "CronJob"}, "workload"),
        ({"replica": 2}, "replica"),
        ({"config": {"budget": {}}}, "budget"),
        ({"keys": {"OPENAI_API_KEY": "a key itself"}}, "OPENAI_API_KEY"),
        ({"pod": {"spec": {"terminationGracePeriodSeconds": 1}}}, "terminationGracePeriodSeconds"),
    ],
)
def test_a_bad_value_is_refused_by_name(values, named):
    with pytest.raises(AssertionError, match=f"(?s)schema.*{named}"):
        render(values)


def test_the_chart_knows_this_version_of_the_sidecar():
    schema = json.loads((CHART / "values.schema.json").read_text())
    assert set(schema["properties"]["config"]["propertyNames"]["enum"]) == set(Config.model_fields)
    assert documents((CHART / "Chart.yaml").read_text())[0]["appVersion"] == package_version()


def test_monitoring_finds_the_pod_and_ships_the_rules_and_dashboards():
    objects = render({"monitoring": MONITORING})
    pod, monitor = pod_of(objects), one(objects, "PodMonitor")["spec"]
    alerts = one(objects, "PrometheusRule")["spec"]["groups"][1]["rules"]
    boards = [each["data"] for each in objects if "grafana_dashboard" in each["metadata"]["labels"]]

    assert monitor["selector"]["matchLabels"].items() <= pod["metadata"]["labels"].items()
    assert monitor["podMetricsEndpoints"][0]["port"] == pod["spec"]["initContainers"][0]["ports"][0]["name"]
    for alert in alerts:
        assert alert["annotations"]["runbook_url"].startswith("https://git.example/sidecar/docs/metrics.md#")
    assert [json.loads(text) for board in boards for text in board.values()] == list(DASHBOARDS.values())


def test_another_chart_adds_the_sidecar_with_the_named_templates(cluster, tmp_path):
    shutil.copytree(CHART, tmp_path / "charts/sidecar")
    (tmp_path / "templates").mkdir()
    (tmp_path / "Chart.yaml").write_text("{apiVersion: v2, name: theirs, version: 1.0.0}")
    (tmp_path / "templates/job.yaml").write_text(example("templates/job.yaml"))

    objects = render({"sidecar": {"workload": "none", "keys": OWN_AGENT["keys"]}}, tmp_path)

    cluster.dry_run([*objects, pod_of(objects)])
    assert (
        pod_of(objects)["spec"]["volumes"][0]["configMap"]["name"]
        == one(objects, "ConfigMap")["metadata"]["name"]
    )


def test_the_plain_snippet_is_accepted(cluster):
    cluster.dry_run(documents(example("pod.yaml")))


def test_the_example_agent_works_through_the_sidecar_as_rendered(tmp_path):
    ports = {"data": free_port(), "ops": free_port()}
    values = {"workload": "Job", "ports": ports, "opsHost": "127.0.0.1", "config": {"linger": 0}}
    sidecar, agent = containers(values)
    (tmp_path / "config.yaml").write_text(config_of(render(values)))
    arguments = [word.replace("/etc/sidecar", str(tmp_path)) for word in sidecar["args"]]
    environ = variables(sidecar) | {"SIDECAR_HOME": str(tmp_path)}
    ready, output = f"http://127.0.0.1:{ports['ops']}/readyz", tmp_path / "output"

    with serving([sys.executable, "-m", "sidecar", *arguments], ready, output, env=environ) as process:
        run(*agent["command"], *agent["args"], env=variables(agent) | {"PATH": sysconfig.get_path("scripts")})
        process.terminate()
        assert process.wait() == 0

    with output.open("rb") as log:
        records = list(read_records(log))
    assert [(record.agent, record.outcome) for record in records] == [("example", "ok")] * 3
    assert records[-1].usage.cache_read > 0
    assert records[-1].cost_usd > 0
