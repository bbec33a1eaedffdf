"""A request while its call lasts: split into blocks, which are digested when first needed."""

from msgspec.structs import replace

from sidecar.cache.blocks import NO_BLOCKS, Blocks, Digester, text_of
from sidecar.wire.prompt import NO_OPTIONS, CacheOptions, PromptFormat
from sidecar.wire.prompt_content import MESSAGES, SYSTEM, TOOLS, Section
from sidecar.wire.request import Request


class Draft:
    __slots__ = ("_digester", "_sections", "follows", "form", "prompt", "request", "tool_sources")

    def __init__(self, request: Request, form: PromptFormat, digester: Digester) -> None:
        self.request = request
        self.form = form
        self.prompt = form.split(request.fields)
        self.follows = form.follows(request.fields)
        self.tool_sources: dict[int, int] = {}  # of tools that a repair moved: where the client had them
        self._digester = digester
        self._sections: tuple[Blocks, Blocks, Blocks] | None = None

    def sections(self) -> tuple[Blocks, Blocks, Blocks]:
        """Return the blocks of each section, in the client's order."""
        if self._sections is None:
            prompt, form, digested = self.prompt, self.form, self._digester.blocks
            self._sections = (
                digested(prompt.tools, TOOLS, form) if prompt.tools else NO_BLOCKS,
                digested(prompt.system, SYSTEM, form),
                digested([prompt.messages], MESSAGES, form),
            )
        return self._sections

    def blocks(self, section: Section) -> Blocks:
        return self.sections()[section]

    @property
    def options(self) -> CacheOptions:
        fields = self.request.fields
        return NO_OPTIONS if fields.keys().isdisjoint(self.form.option_fields) else self.form.options(fields)

    def records_as_sent(self, section: Section) -> bytes:
        blocks = self.blocks(section)
        if section is TOOLS and self.tool_sources:
            return blocks.reordered(self._source(section, position) for position in range(len(blocks)))
        return blocks.records

    def place(self, section: Section, position: int) -> str:
        """Return the path, in the client's request, of the block that was sent at that position."""
        return self.prompt.place(section, self._source(section, position))

    def text(self, section: Section, position: int) -> str:
        return text_of(self.prompt.block(section, self._source(section, position)), section, self.form)

    def forget_text(self) -> None:
        """Keep only what `place` needs."""
        self.request = replace(self.request, body=b"", fields={})
        for run in self.prompt.all_runs():
            run.items = []

    def _source(self, section: Section, position: int) -> int:
        return self.tool_sources.get(position, position) if section is TOOLS else position
