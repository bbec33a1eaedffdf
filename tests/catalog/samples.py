CORP = {"corp": {"api": "openai-chat", "base_url": "https://corp.example/v1", "api_key_env": "CORP_KEY"}}


def model(name, **settings):
    provider, _, model_id = name.partition("/")
    return {"provider": provider, "model": model_id, **settings}
