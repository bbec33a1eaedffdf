"""A request while its call lasts: split into blocks, which are digested when first needed."""

from sidecar.cache.blocks import Block, Digester, text_of
from sidecar.wire.prompt import PromptFormat
from sidecar.wire.prompt_content import Section
from sidecar.wire.request import Request


class Draft:
    __slots__ = ("_blocks", "_digester", "follows", "form", "prompt", "request", "tool_sources")

    def __init__(self, request: Request, form: PromptFormat, digester: Digester) -> None:
        self.request = request
        self.form = form
        self.prompt = form.split(request.fields)
        self.follows = form.follows(request.fields)
        self.tool_sources: dict[
            int, int
        ] = {}  # where a repair moved tools: the client's index, by the new one
        self._digester = digester
        self._blocks: dict[Section, list[Block]] = {}

    def blocks(self, section: Section) -> list[Block]:
        """Return a section in the client's order."""
        blocks = self._blocks.get(section)
        if blocks is None:
            blocks = self._blocks[section] = self._digester.blocks(
                self.prompt.blocks(section), section, self.form
            )
        return blocks

    def as_sent(self, section: Section) -> list[Block]:
        blocks = self.blocks(section)
        if section is Section.TOOLS and self.tool_sources:
            return [blocks[self._source(section, position)] for position in range(len(blocks))]
        return blocks

    def place(self, section: Section, position: int) -> str:
        """Return the path, in the client's request, of the block that was sent at that position."""
        return self.prompt.place(section, self._source(section, position))

    def text(self, section: Section, position: int) -> str:
        return text_of(self.prompt.blocks(section)[self._source(section, position)], section, self.form)

    def _source(self, section: Section, position: int) -> int:
        return self.tool_sources.get(position, position) if section is Section.TOOLS else position
