import re
import shutil

import pytest
import yaml
from pypdf import PdfReader

from book.pipeline import BookError
from book.pipeline.address import read_config
from book.pipeline.pdf import write_pdf
from book.pipeline.pdf_document import whole_book

pytestmark = pytest.mark.browser

TITLES = ["Welcome", "The pendulum", "Scorecard", "Index", "Bibliography"]
RIGHT_MARGIN = 190 / 25.4 * 72  # points


@pytest.fixture(scope="module")
def pdf(small_book):
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.chdir(small_book)
        write_pdf(small_book / "site", small_book / "book.pdf")
    return PdfReader(small_book / "book.pdf")


@pytest.fixture(scope="module")
def texts(pdf):
    return [" ".join(page.extract_text().split()) for page in pdf.pages]


def links(page):
    return [link.get_object() for link in page.get("/Annots", [])]


def test_a_title_page_comes_first_and_the_others_are_numbered(texts):
    assert texts[0].startswith("Bulk and Tail")
    for number, text in enumerate(texts[1:], 2):
        assert re.match(rf"{number}\D", text)


def test_the_contents_give_each_chapters_page(texts):
    for title in TITLES:
        number = int(re.search(rf"{title} ?(\d+)", texts[1])[1])
        assert title in texts[number - 1][:30]


def test_bookmarks_put_chapters_under_their_part(pdf):
    def titles(items):
        return [titles(i) if isinstance(i, list) else i.title for i in items]

    long = "A heading on x that is so long that it has to wrap onto a second line of the page"
    chapter = ["The pendulum", [long, "Exercises"]]
    assert titles(pdf.outline)[:4] == ["Contents", "Welcome", "Swings", chapter]


def test_solutions_are_unfolded_and_hidden_cells_and_buttons_left_out(texts):
    text = " ".join(texts)
    for shown in ("The period doubles", "shown_code", "Fig. 1 The angle", "Table 1 Sixteen"):
        assert shown in text
    for hidden in ("hidden_", "Show the code", "Colab", "PNG", "Search", r"\sqrt", r"\theta"):
        assert hidden not in text


def test_formulas_are_set_in_mathjaxs_fonts(pdf):
    fonts = [font.get_object() for font in pdf.pages[3]["/Resources"]["/Font"].values()]
    assert "MathJax_Main" in str(
        [font.get("/BaseFont") or font["/FontDescriptor"] for font in fonts]
    )


def test_links_lead_to_their_page_or_to_the_web(pdf, texts):
    def reached(link):
        return texts[pdf.get_destination_page_number(pdf.named_destinations[link["/Dest"]])]

    figure, exercises = links(pdf.pages[2])
    assert "Fig. 1 The angle" in reached(figure)
    assert "Exercises" in reached(exercises)
    for link in (link for page in pdf.pages for link in links(page)):
        assert link["/A"]["/URI"].startswith("https://") if "/A" in link else reached(link)


def test_a_wide_table_and_wide_formulas_end_within_the_margin(pdf, texts):
    starts = []

    def note(text, canvas, place, *_):
        if text.strip():
            starts.append(place[4] * canvas[0] + canvas[4])

    pdf.pages[3].extract_text(visitor_text=note)
    assert max(starts) < RIGHT_MARGIN
    assert "column15" in " ".join(texts)
    assert re.sub(r"\s", "", texts[3]).count("17") == 4  # the last term of both sums


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("column15", "column15" * 40, "The pendulum: a table is too wide"),
        ("_images/swing.png", "_images/none.png", "none.png"),
    ],
    ids=["too wide", "missing picture"],
)
def test_a_book_that_would_print_badly_is_refused(
    small_book, tmp_path, monkeypatch, spoil, old, new, message
):
    monkeypatch.chdir(small_book)
    site = shutil.copytree(small_book / "site", tmp_path / "site")
    spoil(site / "notebooks/toy/pendulum.html", old, new)
    with pytest.raises(BookError, match=message):
        write_pdf(site, tmp_path / "book.pdf")
    assert not (tmp_path / "book.pdf").exists()


def test_with_an_address_a_download_links_to_the_published_site(small_book, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(small_book / "_config.yml", tmp_path)
    config = read_config() | {"repository": {"url": "https://github.com/owner/name"}}
    (tmp_path / "_config.yml").write_text(yaml.safe_dump(config))
    link = 'href="https://owner.github.io/name/figures/_index.csv"'
    assert link in whole_book(small_book / "site")
