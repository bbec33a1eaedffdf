"""Translating a call: one codec reads it, it is fitted to the target, and another codec writes it."""

import json
from functools import partial

import msgspec
from msgspec.structs import replace

from sidecar.catalog.target import Target
from sidecar.core.api import Api, Operation
from sidecar.core.failure import FailureKind
from sidecar.core.refusal import Reason, Refusal
from sidecar.wire.addressing import url_for
from sidecar.wire.errors import error_body, worded_for
from sidecar.wire.failures import classify, error_message
from sidecar.wire.families import (
    is_claude,
)
from sidecar.wire.outbound import Outbound
from sidecar.wire.request import Request
from sidecar.wire.translation import codec, counting
from sidecar.wire.translation.answer import Expectation
from sidecar.wire.translation.decoding import untranslatable
from sidecar.wire.translation.fitting import fit_limits, fit_prompt
from sidecar.wire.translation.prompt import Call, Prompt
from sidecar.wire.translation.reader import TranslatingReader
from sidecar.wire.translation.seals import issuer_of
from sidecar.wire.translation.tokens import estimate_tokens
from sidecar.wire.values import decode

_MAX_MESSAGE = 300
_MAX_OBJECTS = 500_000  # each costs far more memory than its bytes, and no model reads that many
_MAX_STOP_CHARACTERS = 4_096

# What agents look for in an error, to know that they should compact their history or give up.
_CODES = {FailureKind.CONTEXT_OVERFLOW: "context_length_exceeded", FailureKind.QUOTA: "insufficient_quota"}


def translate(request: Request, target: Target) -> Outbound:
    """Raises `Refusal` for a request that is malformed, or that the target's API cannot express."""
    endpoint = request.endpoint
    if endpoint.api is Api.BEDROCK:
        raise Refusal(Reason.UNTRANSLATABLE, "A Converse request can go only to Bedrock.")
    if len(request.body) > 2 * _MAX_OBJECTS and request.body.count(b"{") > _MAX_OBJECTS:
        raise Refusal(Reason.UNTRANSLATABLE, f"The request holds over {_MAX_OBJECTS:,} JSON objects.")
    try:
        prompt = _read(request)
        if endpoint.operation is Operation.COUNT_TOKENS:
            return _count(prompt, endpoint.api, target)
        return _generate(prompt, request, target)
    except msgspec.DecodeError as error:
        raise Refusal(Reason.BAD_REQUEST, f"The request is not valid: {str(error)[-_MAX_MESSAGE:]}") from None
    except UnicodeDecodeError:
        raise Refusal(Reason.BAD_REQUEST, "The request is not valid UTF-8.") from None
    except RecursionError:
        raise Refusal(Reason.BAD_REQUEST, "The request is nested too deeply.") from None


def translate_error(client_api: Api, target_api: Api, status: int, body: bytes) -> bytes:
    kind = classify(target_api, status, {}, body).kind
    message = error_message(body) or f"The provider answered {status}."
    return error_body(client_api, status, _CODES.get(kind, kind), worded_for(client_api, kind, message))


def _read(request: Request) -> Prompt:
    decoder = codec.request_decoder(request.endpoint.api)
    try:
        return decoder.decode_request(request)
    except msgspec.ValidationError:
        raise
    except ValueError:  # a BOM, bad UTF-8 or half of a surrogate pair, which providers let pass
        if (body := decode(request.body)) is None:
            raise Refusal(Reason.BAD_REQUEST, "The request's body is not JSON.") from None
    clean = json.dumps(body, ensure_ascii=False).encode(errors="replace")
    return decoder.decode_request(replace(request, body=clean))


def _generate(prompt: Prompt, request: Request, target: Target) -> Outbound:
    encoder = codec.request_encoder(target.api)
    prompt.stream = request.stream
    reasoning = prompt.reasoning
    fit_limits(prompt, target, len(request.body))
    tools = fit_prompt(prompt, target)
    expectation = Expectation(
        issuer=issuer_of(target),
        model=target.model,
        stream=request.stream,
        query=request.query,
        tools=tools,
        used_ids=frozenset(part.id for turn in prompt.messages for part in turn.parts if type(part) is Call),
        reasoning=reasoning,
        stop=_take_excess_stops(prompt, target, encoder.max_stop_sequences(target)),
        wants_usage=prompt.wants_usage,
    )
    return Outbound(
        url=url_for(target, Operation.GENERATE, stream=request.stream),
        body=msgspec.json.encode(encoder.encode_request(prompt, target)),
        reader=partial(TranslatingReader, request.endpoint.api, target.api, expectation),
        translated=True,
        dropped=tuple(sorted(prompt.dropped)),
    )


def _take_excess_stops(prompt: Prompt, target: Target, limit: int) -> tuple[str, ...]:
    """Leave the target the stop sequences that it can take, and return the others.

    Claude takes none that is all white space.
    """
    sequences = list(filter(None, prompt.stop))
    if sum(map(len, sequences)) > _MAX_STOP_CHARACTERS:
        raise untranslatable("stop", f"the sequences are over {_MAX_STOP_CHARACTERS} characters long")
    prompt.stop = [text for text in sequences if not (text.isspace() and is_claude(target))][:limit]
    return tuple(sequence for sequence in sequences if sequence not in prompt.stop)


def _count(prompt: Prompt, client_api: Api, target: Target) -> Outbound:
    fit_prompt(prompt, target)
    estimate = counting.count_answer(client_api, estimate_tokens(prompt))
    outbound = Outbound(
        url="",
        body=b"",
        reader=lambda _: counting.CountReader(client_api, target.api, estimate),
        translated=True,
    )
    if counting.may_count(target):
        body = codec.request_encoder(target.api).encode_request(prompt, target)
        outbound.url = url_for(target, Operation.COUNT_TOKENS, stream=False)
        outbound.body = msgspec.json.encode(counting.count_request(body, target))
        outbound.spare_answer = estimate
    else:
        outbound.local_answer = estimate
    return outbound
