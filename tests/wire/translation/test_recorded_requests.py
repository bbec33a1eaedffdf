import json
import re

import pytest

from sidecar.core.refusal import Reason, Refusal
from sidecar.wire.translation.calls import translate
from tests.recordings import recordings
from tests.wire.support import ANTHROPIC, BEDROCK, CHAT, GEMINI, RESPONSES, request_to
from tests.wire.translation.support import PAIRS, hello, target, translated
from tests.wire.translation.vendors import validate_request


@pytest.mark.parametrize(("client", "api"), PAIRS)
def test_a_real_request_is_valid_at_the_target_or_refused_by_field(client, api):
    valid, refused = 0, []
    for recording in recordings():
        if not re.fullmatch(rf"{client}-\d+", recording.id) or recording.method != "POST":
            continue
        request = request_to(f"{recording.url.path}?{recording.url.query}", recording.request)
        try:
            validate_request(api, json.loads(translate(request, target(api)).body))
            valid += 1
        except Refusal as refusal:
            refused.append((recording, refusal))
    for recording, refusal in refused:
        assert re.search(r"`[^`]+`", refusal.message), recording.id
        assert refusal.reason is Reason.UNTRANSLATABLE or recording.status >= 400, (recording.id, refusal)
    assert valid > 1.5 * len(refused)


@pytest.mark.parametrize("api", [RESPONSES, ANTHROPIC, GEMINI, BEDROCK])
def test_the_validators_notice_an_unknown_member_deep_inside(api):
    body = translated(CHAT, hello(CHAT), api)
    validate_request(api, body)
    (body.get("input") or body.get("messages") or body["contents"])[0]["surprise"] = 1
    with pytest.raises(Exception, match="surprise"):
        validate_request(api, body)
