import pytest

from tests.cli.pointing.conftest import URL

GATEWAY = "https://llm.corp.example/v1"


def test_any_program_gets_the_three_base_urls_and_no_key(pointed):
    plan, command = pointed("python", "agent.py")

    assert command == ["python", "agent.py"]
    assert plan.variables == {
        "ANTHROPIC_BASE_URL": f"{URL}/anthropic",
        "OPENAI_BASE_URL": f"{URL}/openai/v1",
        "GOOGLE_GEMINI_BASE_URL": f"{URL}/google",
        "SIDECAR_URL": URL,
        "NO_PROXY": "127.0.0.1,localhost",
        "no_proxy": "127.0.0.1,localhost",
    }
    assert (plan.endpoints, plan.notes) == ({}, [])


@pytest.mark.parametrize("variable", ["OPENAI_BASE_URL", "OPENAI_API_BASE"])
def test_a_base_url_becomes_the_upstream_and_gets_no_key_of_the_sidecar(pointed, variable):
    plan, _ = pointed("python", sidecar_keys=["openai"], **{variable: f" {GATEWAY}/"})

    assert plan.endpoints == {"openai": GATEWAY}
    assert plan.variables[variable] == f"{URL}/openai/v1"
    assert "OPENAI_API_KEY" not in plan.variables


def test_the_address_of_a_known_provider_gets_that_providers_route_and_so_its_prices(pointed):
    plan, _ = pointed("python", OPENAI_BASE_URL="https://api.groq.com/openai/v1/")

    assert (plan.variables["OPENAI_BASE_URL"], plan.endpoints) == (f"{URL}/groq/v1", {})


@pytest.mark.parametrize(
    "address", ["https://me:hunter2@corp.example", "corp.example", "https://c.example?hunter2"]
)
def test_an_address_that_cannot_be_an_upstream_is_left_alone_and_not_repeated(pointed, address):
    plan, _ = pointed("python", ANTHROPIC_BASE_URL=address)

    assert "ANTHROPIC_BASE_URL" not in plan.variables
    assert "ANTHROPIC_BASE_URL" in plan.notes[0]
    assert "hunter2" not in plan.notes[0]


def test_the_placeholder_is_given_only_where_the_sidecar_alone_has_a_key(pointed):
    plan, _ = pointed("python", sidecar_keys=["openai", "anthropic"], ANTHROPIC_AUTH_TOKEN="mine")

    assert {name: value for name, value in plan.variables.items() if "KEY" in name} == {
        "OPENAI_API_KEY": "sidecar"
    }


def test_what_a_dotenv_file_sets_is_neither_shadowed_nor_trusted(pointed):
    lines = f"export OPENAI_BASE_URL='{GATEWAY}'", "ANTHROPIC_API_KEY=mine", "# GOOGLE_GEMINI_BASE_URL=x"
    dotenv = "\ufeff" + "\r\n".join(lines)
    plan, _ = pointed("python", files={"project/.env": dotenv}, sidecar_keys=["anthropic"])

    assert plan.endpoints == {}
    assert not plan.variables.keys() & {"OPENAI_BASE_URL", "ANTHROPIC_API_KEY"}
    assert plan.variables.keys() >= {"ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"}
    assert ".env" in plan.notes[0]


@pytest.mark.parametrize(("before", "after"), [(".corp, localhost", ".corp,localhost,127.0.0.1"), ("*", "*")])
def test_no_proxy_keeps_the_users_hosts(pointed, before, after):
    plan, _ = pointed("python", no_proxy=before)

    assert plan.variables["NO_PROXY"] == plan.variables["no_proxy"] == after
