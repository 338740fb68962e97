"""A page as one self-contained HTML file, and as Markdown."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from renata.files import write_whole
from renata.reporting.blocks import Block, Bullets, Card, Page, Picture, Table
from renata.reporting.palette import look
from renata.reporting.text import markdown, markdown_table

_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)


def html_page(page: Page) -> str:
    return _TEMPLATES.get_template("page.html").render(
        page=page, look=look, kind=lambda block: type(block).__name__
    )


def markdown_page(page: Page) -> str:
    lead, *rest = map(markdown, page.finding)
    links = {"All studies": "../README.md"} if page.has_overview else {}
    links |= {"This page in a browser": "index.html", **{name: name for name in page.links}}
    links |= {"Tables in Markdown and LaTeX": "tables"} if page.exported else {}
    parts = [f"# {markdown(page.title)}", f"**{lead}**", " ".join(rest), markdown(page.subtitle)]
    parts += [_tags(page.tags), " · ".join(f"[{text}]({path})" for text, path in links.items())]
    for section in page.sections:
        parts += [f"## {markdown(section.title)}", *map(_markdown_block, section.blocks)]
    return "\n\n".join(filter(None, parts)) + "\n"


def write_pages(page: Page, folder: Path) -> None:
    texts = {"README.md": markdown_page(page), "index.html": html_page(page)}
    for name, text in texts.items():
        write_whole(folder / name, text)


def _markdown_block(block: Block) -> str:
    match block:
        case str():
            return markdown(block)
        case Bullets(items):
            return "\n".join(f"- {markdown(item)}" for item in items)
        case Picture(path, title, caption):
            return f"![{markdown(title)}]({path})\n\n**{markdown(title)}.** {markdown(caption)}"
        case Card(title, subtitle, tags, text):
            head = f"### [{markdown(title)}]({title}/README.md)"
            return "\n\n".join(
                filter(None, [head, markdown(subtitle), _tags(tags), markdown(text)])
            )
        case Table(folded=True):
            summary = f"<summary>{markdown(block.title)}</summary>"
            return f"<details>{summary}\n\n{markdown_table(block)}\n\n</details>"
        case Table():
            return f"**{markdown(block.title)}**\n\n{markdown_table(block)}"
    return ""


def _tags(tags: list[str]) -> str:
    return " · ".join(f"*{markdown(tag)}*" for tag in tags)
