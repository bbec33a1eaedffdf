"""OpenAI Chat Completions, as OpenAI and the compatible vendors speak it."""
