"""What to tell the user. A sentence names places in the request, and never quotes it."""

from sidecar.core.record import BreakCause

_AT_THE_END = "leave it out, or put it in the newest message."

BY_CULPRIT = {
    "timestamp": f"A timestamp in {{where}} changed: {_AT_THE_END}",
    "random_id": f"A random id in {{where}} changed: {_AT_THE_END}",
    "number": f"A number in {{where}} changed: {_AT_THE_END}",
    "key_order": "The JSON keys in {where} changed their order: serialise them the same way on every call.",
    "tool_added": "A tool was added at {where}: send every tool from the first call on.",
    "tool_removed": "A tool was removed at {where}: keep it listed, and refuse its calls instead.",
    "block_added": f"The system prompt gained a block at {{where}}: {_AT_THE_END}",
    "block_removed": "The system prompt lost a block at {where}: keep it the same throughout.",
    "message_added": "A message was inserted at {where}: add new messages at the end only.",
    "message_removed": "History was dropped at {where}: trim it rarely, and in large steps.",
    "thinking_dropped": "The thinking in {where} was left out: send it back as it came.",
    "first_image": "The first image, in {where}, voided the cached messages: send images early.",
    "mark_removed": "No cache mark covers {where} any more: mark the last message of every call.",
    "look_back": "The next cache mark is 20 blocks or more past {where}: keep a mark there too.",
    "fallback": "A fallback or a new config sent this call to another cache: "
    "if that happens often, give the primary more retries.",
    "credential": "The key changed, and accounts do not share a cache: keep a conversation on one key.",
    "override": "A model's overrides in the sidecar's config changed: change them between conversations.",
}

BY_CAUSE = {
    BreakCause.MODEL: "The model changed, and each has its own cache: keep a conversation on one model.",
    BreakCause.ROUTE: "Each channel has its own cache: keep a conversation on one channel.",
    BreakCause.TOOLS: "The definition at {where} changed: keep tools the same for the whole conversation.",
    BreakCause.TOOL_ORDER: "The tools changed their order from {where} on: sort them, or turn on the "
    "tool_order repair.",
    BreakCause.SYSTEM: "The system prompt changed at {where}: move what varies into the newest message.",
    BreakCause.MESSAGES: "History was edited at {where}: leave sent messages as they were, and only append.",
    BreakCause.PARAMETERS: "{where} changed, and it is part of the cached prefix: keep it the same for the "
    "whole conversation.",
    BreakCause.TTL: "The cache expired between two calls: call sooner, or ask for a longer cache lifetime.",
    BreakCause.SERVER: "Nothing in the request changed, so the provider lost the entry or routed past it: "
    "if that happens often, set a cache key where the API has one.",
}

NO_MARKS = (
    "A long prefix is repeated without a cache mark: mark the system prompt and the last message, "
    "or turn on the breakpoints repair."
)
MARKS_TOO_EARLY = (
    "The history after the last cache mark is paid for in full on every call: mark the last message too."
)
VARYING_NUMBERS = (
    "The system prompt differs from another call's in digits alone, such as a timestamp, so they share "
    "no cache: move what varies into the messages."
)


def fix_for(cause: BreakCause, culprit: str | None, where: str | None) -> str:
    return (BY_CULPRIT[culprit] if culprit else BY_CAUSE[cause]).format(where=where)
