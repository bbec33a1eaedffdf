import pytest

ADD = "providers add corp --api anthropic --base-url http://h/v1 --key-stdin"


def test_the_list_says_where_a_key_comes_from(home, monkeypatch):
    monkeypatch.setenv("GROQ_API_KEY", "Marked")
    assert [(row["id"], row["key_from"]) for row in home.rows("providers --configured")] == [
        ("groq", "GROQ_API_KEY")
    ]
    table = home.run("providers GRO")
    assert "yes: GROQ_API_KEY" in table
    assert "Marked" not in table


def test_a_provider_and_its_key_come_and_go_together(home):
    home.run(ADD, stdin="first")
    assert home.rows("providers corp")[0].items() >= {"base_url": "http://h", "configured": True}.items()
    home.run("providers edit corp --base-url http://other --header x-team:a --key-stdin", stdin="second")
    assert (home.config.providers["corp"].base_url, home.keys) == ("http://other", {"corp": "second"})
    home.run("providers remove corp")
    assert (home.config.providers, home.keys) == ({}, {})


def test_the_key_can_be_kept_for_another_workspace(home):
    home.run(ADD, stdin="k")
    home.run("providers remove corp --keep-key")
    assert home.keys == {"corp": "k"}


def test_a_built_in_providers_address_is_an_endpoint(home):
    home.run("providers edit openai --base-url https://eu.example/v1")
    assert home.config.endpoints == {"openai": "https://eu.example/v1"}
    home.run("providers edit openai --unset base_url")
    assert home.config.endpoints == {}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("add corp --base-url http://h", "exists already"),
        ("add openai --base-url http://h --key-stdin", "built-in provider's id"),
        ("add calls --base-url http://h", "reserved"),
        ("add My_Corp --base-url http://h", "must match"),
        ("add other", "base_url: is required"),
        ("edit openai --api gemini", "only its base URL and its key"),
        ("edit corp --base-url nowhere --key-stdin", "whole http"),
        ("remove openai", "is built in"),
        ("remove crop", "did you mean 'corp'"),
        ("remove corp", "models.m.provider"),
    ],
)
def test_a_refused_change_touches_neither_file(home, line, cause):
    home.run(ADD, stdin="first")
    home.run("models add corp/m")
    assert cause in home.refused(f"providers {line}", stdin="second")
