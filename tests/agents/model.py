"""Plays the model. It answers only once the agent's tools have brought back what each file says."""

import secrets

from sidecar.core.api import Api, Operation
from sidecar.demo.provider.script import Reply, ToolCall

TASK = "Read the notes in this folder, one at a time."
NOTES = 4


class Model:
    def __init__(self, agent, folder):
        self.agent = agent
        self.notes = {folder / f"note-{number}.txt": secrets.token_hex(8) for number in range(NOTES)}
        self.answer = f"Done: {secrets.token_hex(8)}"
        for path, word in self.notes.items():
            path.write_text(f"{word}\n" + "Nothing else of note happened on that day.\n" * 100)

    def notes_read(self, request):
        return sum(word.encode() in request.body for word in self.notes.values())

    def __call__(self, request):
        tool = self._tool_in(request)
        if tool is None:  # a side call, such as for a title
            return Reply("Reading notes")
        unread = [path for path, word in self.notes.items() if word.encode() not in request.body]
        if not unread:
            return Reply(self.answer, thinking="That was the last one.")
        arguments = self.agent.reading(str(unread[0]))
        if isinstance(arguments, str) and request.api is not Api.OPENAI_RESPONSES:
            arguments = {"input": arguments}  # only that API has tools that take plain text
        return Reply("Next one.", thinking="There is more to read.", tool_calls=[ToolCall(tool, arguments)])

    def _tool_in(self, request):
        """The name that the agent's tool has in this request."""
        if request.operation is not Operation.GENERATE:
            return None
        return next((name for name in _names(request.json) if name.split("__")[-1] == self.agent.tool), None)


def _names(node):
    if isinstance(node, dict):
        if isinstance(node.get("name"), str) and "description" in node:
            yield node["name"]
        node = list(node.values())
    for child in node if isinstance(node, list) else ():
        yield from _names(child)
