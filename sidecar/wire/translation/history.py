"""Makes a conversation acceptable to a target.

Each repair looks only at what came before, or at the results of the same turn. So the translation of a
longer history starts with that of the shorter, and the target's cache keeps hitting.
"""

from collections.abc import Sequence

from sidecar.catalog.target import Target
from sidecar.core.api import Api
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
from sidecar.wire.values import decode

NO_RESULT = "The call was interrupted, and gave no result."
NO_CONTENT = "(empty)"


def repair_history(prompt: Prompt, target: Target) -> None:
    """Afterwards no message is empty, and each call has a unique id and one result, which follows it."""
    prompt.system = [part for part in prompt.system if part.text.strip()]
    repair = _Repair(prompt, target)
    for message in prompt.messages:
        if message.role == "assistant":
            repair.take_output(message.parts)
        else:
            repair.take_input(message)
    repair.close_turn()
    prompt.messages = repair.messages


class _Repair:
    def __init__(self, prompt: Prompt, target: Target) -> None:
        self.messages: list[Message] = []
        self._dropped = prompt.dropped
        self._issuer = issuer_of(target)
        self._id_rule = id_rule(target)
        self._thinking_has_a_place = target.api is not Api.OPENAI_CHAT
        self._flags_errors = target.api not in (Api.OPENAI_CHAT, Api.OPENAI_RESPONSES)
        self._used_ids: set[str] = set()
        self._fit_names: set[str] = set()
        self._calls: list[Call] = []
        self._unanswered: dict[str, list[Call]] = {}  # by the client's id, or without one by name
        self._results: dict[str, Result] = {}
        self._after_results: list[Message] = []

    def take_output(self, parts: list[Part]) -> None:
        kept: list[Part] = []
        said = 0
        for part in parts:
            if type(part) is Call or (type(part) is Text and part.text.strip()):
                kept.append(part)
                said = len(kept)
            elif type(part) is Seal and part.issuer == self._issuer and part.blocks:
                kept.append(part)
            elif type(part) is not Text:
                self._dropped.add("thinking" if type(part) is Seal else "generated_media")
        if not said:
            return
        if self._thinking_has_a_place:  # thinking that led to nothing is an error there
            del kept[said:]
        self.close_turn()
        for part in kept:
            if type(part) is Call:
                self._take_call(part)
        append_turn(self.messages, "assistant", kept)

    def take_input(self, message: Message) -> None:
        role = message.role
        said: list[Part] = []
        for part in message.parts:
            if type(part) is Result:
                if not self._take_result(part):
                    said += _result_as_text(part)
            elif _has_content(part):
                said.append(part)
                role = "user" if type(part) is Media else role
        if said:
            self._after_results.append(Message(role, said))
        elif role == "user" and not self._results:
            self._after_results.append(Message(role, [Text(NO_CONTENT)]))

    def close_turn(self) -> None:
        """Write the results, in the order of their calls, and then what else has been said since."""
        if self._calls:
            results: list[Part] = []
            for call in self._calls:
                result = self._results.get(call.id) or Result("", [Text(NO_RESULT)], is_error=True)
                result.call_id, result.name = call.id, call.name
                results.append(result)
            self.messages.append(Message("user", results))
            self._calls, self._results, self._unanswered = [], {}, {}
        for message in self._after_results:
            append_turn(self.messages, message.role, message.parts)
        self._after_results.clear()

    def _take_call(self, call: Call) -> None:
        self._unanswered.setdefault(call.id or call.name, []).append(call)
        self._calls.append(call)
        if call.namespace or call.name not in self._fit_names:
            call.name = fit_name(call.name, call.namespace)
            self._fit_names.add(call.name)
        call.id = fit_id(call.id, self._id_rule)
        while call.id in self._used_ids:
            call.id = fit_id(f"{call.id}#{len(self._used_ids)}", self._id_rule)
        self._used_ids.add(call.id)

    def _take_result(self, result: Result) -> bool:
        """Tell whether it answers a call."""
        if result.is_error and not self._flags_errors:
            self._dropped.add("is_error")
        if result.parts:
            result.parts = list(filter(_has_content, result.parts))
        waiting = self._unanswered.get(result.call_id) or self._unanswered.get(result.name)
        if not waiting and not result.call_id:
            waiting = self._unanswered_like(result)
        if waiting:
            self._results[waiting.pop(0).id] = result
            return True
        return False

    def _unanswered_like(self, result: Result) -> list[Call] | None:
        """Gemini's clients may leave out an id that the call had."""
        name = fit_name(result.name, None) if result.name else None
        return next(
            (calls for calls in self._unanswered.values() if calls and name in (None, calls[0].name)), None
        )


def _has_content(part: Part) -> bool:
    return type(part) is not Text or bool(part.text and not part.text.isspace())


def _result_as_text(result: Result) -> list[Text | Media]:
    text = result.text if isinstance(result.text, str) else decode(result.text)
    return [Text(f"Result of {result.name or 'a tool call'}:\n{text}", cache=result.cache), *result.media]


def alternating_turns(messages: list[Message]) -> list[Message]:
    """Return the conversation for an API that has two roles, and wants the user to begin."""
    turns = without_system_turns(messages)
    if not turns or turns[0].role != "user":
        return [Message("user", [Text(NO_CONTENT)]), *turns]
    return turns


def without_system_turns(messages: list[Message]) -> list[Message]:
    """A late system message keeps its place, as user text: moved to the top, it would break the cache."""
    if "system" not in [message.role for message in messages]:
        return messages
    turns: list[Message] = []
    for message in messages:
        if message.role == "system":
            append_turn(turns, "user", [_as_reminder(part) for part in message.parts])
        else:
            append_turn(turns, message.role, message.parts)
    return turns


def _as_reminder(part: Part) -> Part:
    if type(part) is Text:
        return Text(f"<system-reminder>\n{part.text}\n</system-reminder>", cache=part.cache)
    return part


def without_tool_use(messages: list[Message]) -> list[Message]:
    """Return the conversation with its calls and results retold as text."""
    return [
        Message(message.role, [told for part in message.parts for told in _retold(part)])
        for message in messages
    ]


def _retold(part: Part) -> Sequence[Part]:
    if type(part) is Call:
        return [Text(f"Called {part.name} with {bytes(part.arguments).decode()}", cache=part.cache)]
    return _result_as_text(part) if type(part) is Result else [part]
