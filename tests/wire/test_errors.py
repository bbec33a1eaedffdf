"""What the sidecar itself writes must fit the vendors' own types."""

import json

import anthropic.types
import openai.types
import pytest
from google.genai import errors as google_errors

from sidecar.core.refusal import Reason
from sidecar.wire.errors import error_body
from sidecar.wire.model_list import model_list
from tests.wire.support import ANTHROPIC, CHAT, GEMINI, RESPONSES, target_at

MESSAGE = 'a "quoted"\nline é'


@pytest.mark.parametrize("reason", [r for r in Reason if r.status != 413])  # Anthropic's types lack that one
def test_errors_fit_each_sdk(reason):
    def body(api):
        return json.loads(error_body(api, reason.status, reason, MESSAGE))

    for api in (CHAT, RESPONSES):
        error = openai.types.ErrorObject.model_validate(body(api)["error"])
        assert (error.code, error.message) == (reason, MESSAGE)
    assert (
        anthropic.types.ErrorResponse.model_validate({"request_id": None, **body(ANTHROPIC)}).error.message
        == MESSAGE
    )
    error = google_errors.APIError(0, body(GEMINI))
    assert (error.code, error.message) == (reason.status, MESSAGE)


def test_the_model_list_takes_the_asking_sdks_shape():
    def listed(headers, path):
        return model_list(headers, path, [("main", target_at(CHAT))])

    assert openai.types.Model.model_validate(listed({}, "/v1/models")["data"][0]).id == "main"
    page = listed({"anthropic-version": "2023-06-01"}, "/v1/models")
    assert (page["has_more"], page["last_id"], page["data"][0]["type"]) == (False, "main", "model")
    assert listed({}, "/v1beta/models")["models"][0]["name"] == "models/main"
