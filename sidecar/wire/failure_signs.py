"""The codes and the fixed phrases by which providers say what went wrong."""

import re

from sidecar.core.failure import FailureKind


def _codes(kind: FailureKind, names: str) -> dict[str, FailureKind]:
    return dict.fromkeys(names.lower().split(), kind)


def _opening(*phrases: str) -> re.Pattern[str]:
    """Match at the start of a message only: what comes later may be an echo of the prompt."""
    return re.compile(f"(?:The model returned the following errors: )?(?:{'|'.join(phrases)})", re.IGNORECASE)


# These count whatever the status.
DECISIVE_CODES = {
    **_codes(
        FailureKind.QUOTA,
        """insufficient_quota credit_balance_exhausted billing_hard_limit_reached billing_not_active
        usage_limit_reached usage_not_included billing_error exceeded_current_quota_error
        daily_quota ServiceQuotaExceededException""",
    ),
    **_codes(
        FailureKind.CONTEXT_OVERFLOW,
        "context_length_exceeded too_many_prompt_tokens exceed_context_size_error",
    ),
    **_codes(FailureKind.BAD_CREDENTIAL, "invalid_api_key API_KEY_INVALID API_KEY_EXPIRED"),
}
SPEND_LIMIT_ENDINGS = ("_spend_limit_exceeded", "_spend_limit_reached")

# For errors that have no code of their own.
DECISIVE_PHRASES = {
    FailureKind.CONTEXT_OVERFLOW: _opening(
        r"prompt (?:is )?too long",
        r"input length and `max_tokens` exceed context limit",
        r"the input token count\b.{0,20} exceeds",
        r"unable to submit request because the input token count is",
        r"this (?:model|endpoint)'s maximum (?:context|prompt) length is",
        r"your input exceeds the context window",
        r"(?:the )?request (?:\(\d+ tokens\) )?exceeds the available context size",
        r"input is too long for requested model",
        r"input tokens exceeded",
        r"too many input tokens",
        r"prompt contains \d+ tokens.{0,40} too large for model",
        r"please reduce the length of the messages",
    ),
    FailureKind.QUOTA: _opening(
        r"your credit balance is too low",
        r"you have reached your specified (?:workspace )?API usage limits",
        r"too many tokens per day",
    ),
    FailureKind.BAD_CREDENTIAL: _opening(r"incorrect API key provided", r"API key (?:not valid|expired)"),
}

# These stand in for the status that an error inside a 200 lacks.
STATUS_CODES = {
    **_codes(
        FailureKind.OVERLOADED,
        """overloaded_error server_is_overloaded slow_down UNAVAILABLE ServiceUnavailableException
        ModelNotReadyException""",
    ),
    **_codes(
        FailureKind.RATE_LIMITED,
        "rate_limit_error rate_limit_exceeded RESOURCE_EXHAUSTED ThrottlingException",
    ),
    **_codes(FailureKind.SERVER_ERROR, "server_error api_error"),
    **_codes(
        FailureKind.BAD_CREDENTIAL,
        "authentication_error permission_error UNAUTHENTICATED PERMISSION_DENIED AccessDeniedException",
    ),
    **_codes(
        FailureKind.CLIENT_ERROR,
        """invalid_request_error invalid_prompt not_found_error request_too_large content_filter
        content_policy_violation invalid_image invalid_image_url INVALID_ARGUMENT ValidationException""",
    ),
}

STATUSES = {
    401: FailureKind.BAD_CREDENTIAL,
    402: FailureKind.QUOTA,
    403: FailureKind.BAD_CREDENTIAL,
    408: FailureKind.SERVER_ERROR,
    409: FailureKind.SERVER_ERROR,
    429: FailureKind.RATE_LIMITED,
    498: FailureKind.OVERLOADED,  # Groq's flex tier is full
    503: FailureKind.OVERLOADED,
    529: FailureKind.OVERLOADED,
}

USAGE_OPTION = re.compile(r"stream_?options|include_?usage", re.IGNORECASE)
UNKNOWN_FIELD = re.compile(
    r"\b(?:unknown|unrecogni[sz]ed|unexpected|extra|extraneous|additional) (?:request )?"
    r"(?:field|param|argument|input|propert|key|name)",
    re.IGNORECASE,
)
