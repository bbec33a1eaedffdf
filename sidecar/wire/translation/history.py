"""Makes a conversation acceptable to a target.

Each repair looks only at what came before, or at the results of the same turn. So the translation of a
longer history starts with that of the shorter, and the target's cache keeps hitting.
"""

from collections import defaultdict, deque
from collections.abc import Sequence

from sidecar.catalog.target import Target
from sidecar.wire.translation.identifiers import fit_id, fit_name, id_rule
from sidecar.wire.translation.prompt import (
    Call,
    Media,
    Message,
    Part,
    Prompt,
    Result,
    Text,
    append_turn,
)
from sidecar.wire.translation.seals import Seal, issuer_of

NO_RESULT = "The call was interrupted, and gave no result."
NO_CONTENT = "(empty)"


def repair_history(prompt: Prompt, target: Target) -> None:
    """Afterwards no message is empty, and each call has a unique id and one result, which follows it."""
    prompt.system = [part for part in prompt.system if part.text.strip()]
    repair = _Repair(prompt, target)
    for message in prompt.messages:
        repair.take(message)
    repair.close_turn()
    prompt.messages = repair.messages


class _Repair:
    def __init__(self, prompt: Prompt, target: Target) -> None:
        self.messages: list[Message] = []
        self._dropped = prompt.dropped
        self._issuer = issuer_of(target)
        self._id_rule = id_rule(target)
        self._used_ids: set[str] = set()
        self._calls: list[Call] = []
        self._unanswered: defaultdict[tuple[str, str], deque[Call]] = defaultdict(deque)
        self._results: dict[str, Result] = {}
        self._after_results: list[Message] = []

    def take(self, message: Message) -> None:
        parts = [part for part in message.parts if self._is_kept(part)]
        has_media = any(isinstance(part, Media) for part in parts)
        if message.role != "assistant":
            self._take_input(Message("user" if has_media else message.role, parts))
            return
        if has_media:  # only the models that make media can read their own
            parts = [part for part in parts if not isinstance(part, Media)]
            self._dropped.add("generated_media")
        if not all(isinstance(part, Seal) for part in parts):
            self.close_turn()
            for part in parts:
                if isinstance(part, Call):
                    self._take_call(part)
            append_turn(self.messages, "assistant", parts)

    def close_turn(self) -> None:
        """Write the results, in the order of their calls, and then what else has been said since."""
        for call in self._calls:
            result = self._results.get(call.id) or Result("", [Text(NO_RESULT)], is_error=True)
            result.call_id, result.name = call.id, call.name
            append_turn(self.messages, "user", [result])
        for message in self._after_results:
            append_turn(self.messages, message.role, message.parts)
        self._calls, self._results, self._after_results = [], {}, []
        self._unanswered.clear()

    def _is_kept(self, part: Part) -> bool:
        if isinstance(part, Seal):
            if part.issuer != self._issuer:
                self._dropped.add("thinking")
            return part.issuer == self._issuer and bool(part.blocks)
        return not isinstance(part, Text) or bool(part.text and not part.text.isspace())

    def _take_call(self, call: Call) -> None:
        self._unanswered["id", call.id].append(call)
        self._unanswered["name", call.name].append(call)
        self._calls.append(call)
        call.name = fit_name(call.name, call.namespace)
        call.id = fit_id(call.id, self._id_rule)
        while call.id in self._used_ids:
            call.id = fit_id(f"{call.id}#{len(self._used_ids)}", self._id_rule)
        self._used_ids.add(call.id)

    def _take_input(self, message: Message) -> None:
        if not message.parts and message.role == "user":
            message.parts.append(Text(NO_CONTENT))
        said: list[Part] = []
        for part in message.parts:
            if not isinstance(part, Result):
                said.append(part)
                continue
            part.parts = [inner for inner in part.parts if self._is_kept(inner)]
            if call := self._call_answered_by(part):
                self._results[call.id] = part
            else:
                said += _result_as_text(part)
        if said:
            self._after_results.append(Message(message.role, said))

    def _call_answered_by(self, result: Result) -> Call | None:
        for key in (("id", result.call_id), ("name", result.name)):
            waiting = self._unanswered.get(key) if key[1] or not result.name else None
            while waiting:
                if (call := waiting.popleft()).id not in self._results:
                    return call
        return None


def _result_as_text(result: Result) -> list[Text | Media]:
    return [
        Text(f"Result of {result.name or 'a tool call'}:\n{result.text}", cache=result.cache),
        *result.media,
    ]


def alternating_turns(messages: list[Message]) -> list[Message]:
    """Return the conversation for an API that has two roles, and wants the user to begin."""
    turns = without_system_turns(messages)
    if not turns or turns[0].role != "user":
        turns.insert(0, Message("user", [Text(NO_CONTENT)]))
    return turns


def without_system_turns(messages: list[Message]) -> list[Message]:
    """A late system message keeps its place, as user text: moved to the top, it would break the cache."""
    turns: list[Message] = []
    for message in messages:
        if message.role == "system":
            append_turn(turns, "user", [_as_reminder(part) for part in message.parts])
        else:
            append_turn(turns, message.role, message.parts)
    return turns


def _as_reminder(part: Part) -> Part:
    if isinstance(part, Text):
        return Text(f"<system-reminder>\n{part.text}\n</system-reminder>", cache=part.cache)
    return part


def without_tool_use(messages: list[Message]) -> list[Message]:
    """Return the conversation with its calls and results retold as text."""
    return [
        Message(message.role, [told for part in message.parts for told in _retold(part)])
        for message in messages
    ]


def _retold(part: Part) -> Sequence[Part]:
    if isinstance(part, Call):
        return [Text(f"Called {part.name} with {bytes(part.arguments).decode()}", cache=part.cache)]
    return _result_as_text(part) if isinstance(part, Result) else [part]


def without_trailing_seals(parts: list[Part]) -> list[Part]:
    """Thinking that led to nothing is an error to the providers that keep it as a block of its own."""
    end = len(parts)
    while end and isinstance(parts[end - 1], Seal):
        end -= 1
    return parts[:end]
