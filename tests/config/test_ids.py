from sidecar.config.ids import readable_id


def test_a_collision_adds_the_provider_and_then_a_number():
    taken = []
    for _ in range(4):
        taken.append(readable_id("openai", "gpt-5", taken))
    assert taken == ["gpt-5", "openai-gpt-5", "openai-gpt-5-2", "openai-gpt-5-3"]


def test_an_id_is_one_readable_word():
    assert readable_id("together", "@cf/Meta-Llama/Llama 3.1:8B", ()) == "cf-meta-llama-llama-3.1-8b"
    assert readable_id("corp", "模型", ()) == "model"
