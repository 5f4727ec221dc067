"""Has Chromium print a built site as one PDF."""

import io
from pathlib import Path

from pypdf import PdfReader, PdfWriter
from pypdf.generic import Fit

from book.pipeline import BookError
from book.pipeline.browser import visiting
from book.pipeline.pdf_document import whole_book
from bulktail.storage import write_atomically

_FIRST_WITH_PAGE_MARGINS = 131
_SMALLEST_SCALE = 0.5

# Paper does not scroll. Returns what is too wide even at the smallest scale.
_SHRINK_TO_FIT = """smallest => {
  const tooWide = [];
  for (const selector of ["mjx-math", "table"]) {
    // All are measured before any changes, since each change costs a layout of the whole book.
    const scales = [...document.querySelectorAll(selector)].map(element => {
      const room = element.parentElement.closest("div, p, li, dd, section").clientWidth;
      return [element, room / element.offsetWidth];
    });
    for (const [element, scale] of scales.filter(([, scale]) => scale < 0.999)) {
      element.style.zoom = 0.99 * scale;
      if (scale < smallest) tooWide.push(element.closest("article, nav").querySelector(
        "h1:not(.part)").textContent + (selector == "table" ? ": a table" : ": a formula"));
    }
  }
  return tooWide;
}"""
# Chromium records where an element falls only if a link points to it.
_MARK_HEADINGS = """() => [...document.querySelectorAll("h1, h2, h3")].map((heading, number) => {
  heading.id ||= `heading${number}`;
  const link = Object.assign(document.createElement("a"), { href: `#${heading.id}`, hidden: true });
  document.body.append(link);
  const level = heading.matches(".part") ? 0 : Number(heading.tagName[1]);
  return [heading.id, level, heading.textContent];
})"""
_NUMBER_CONTENTS = """numbers => {
  for (const link of document.querySelectorAll("nav > a"))
    link.querySelector(".folio").textContent = numbers[link.hash.slice(1)];
}"""


def write_pdf(site: Path, target: Path) -> None:
    with visiting(site) as visit:
        page = visit.page
        version = page.context.browser.version
        if int(version.partition(".")[0]) < _FIRST_WITH_PAGE_MARGINS:
            raise BookError(
                f"page numbers need Chromium {_FIRST_WITH_PAGE_MARGINS} or newer, not {version}"
            )
        html = whole_book(site)
        page.route(
            "**/whole.html", lambda route: route.fulfill(body=html, content_type="text/html")
        )
        page.set_default_timeout(600_000)
        page.emulate_media(media="print")
        visit.open("whole.html")
        too_wide = page.evaluate(_SHRINK_TO_FIT, _SMALLEST_SCALE)
        if faults := visit.faults + [f"{what} is too wide to read in print" for what in too_wide]:
            raise BookError("the book cannot be printed:\n" + "\n".join(faults))
        headings = page.evaluate(_MARK_HEADINGS)
        # Only a first printing tells where each chapter falls.
        draft = PdfReader(io.BytesIO(page.pdf(prefer_css_page_size=True)))
        numbers = {
            name.removeprefix("/"): draft.get_destination_page_number(place) + 1
            for name, place in draft.named_destinations.items()
        }
        page.evaluate(_NUMBER_CONTENTS, numbers)
        printed = page.pdf(prefer_css_page_size=True, tagged=True)
    write_atomically(target, _with_bookmarks(printed, headings))


def _with_bookmarks(printed: bytes, headings: list[tuple[str, int, str]]) -> bytes:
    """Chromium's own bookmarks drop formulas and spaces, and say some words twice."""
    reader = PdfReader(io.BytesIO(printed))
    writer, places = PdfWriter(reader, incremental=True), reader.named_destinations
    last_at_level = {}
    for anchor, level, title in headings:
        place = places[f"/{anchor}"]
        last_at_level = {above: mark for above, mark in last_at_level.items() if above < level}
        last_at_level[level] = writer.add_outline_item(
            title=title,
            page_number=reader.get_destination_page_number(place),
            parent=last_at_level[max(last_at_level)] if last_at_level else None,
            fit=Fit.xyz(top=place.top),
            is_open=level == 0,
        )
    file = io.BytesIO()
    writer.write(file)
    return file.getvalue()
