// What browser_checks.py needs to know of a page, once it is unfolded and typeset.
() => {
  const all = (selector, within = document) => [...(within?.querySelectorAll(selector) ?? [])];
  const links = (selector, within) => all(selector, within).map((link) => link.href);

  const texts = [document.title, ...all("img").map((image) => image.alt)];
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const { data, parentElement } = walker.currentNode;
    const literal = parentElement.closest("pre, code, script, style, noscript, mjx-container");
    if (!literal && data.trim()) texts.push(data);
  }
  // The pipeline takes the tags off each result that it fills in.
  texts.push(...all("data").map((quote) => quote.outerHTML));

  // The theme lets the article's column scroll, which to a reader is the page.
  let overflow = 0;
  for (let box = document.querySelector("article") ?? document.body; box; box = box.parentElement) {
    overflow = Math.max(overflow, box.scrollWidth - box.clientWidth);
  }

  const exhibits = all("figure:has(.caption-number), table:has(.caption-number)").map((shown) => {
    const next = (shown.closest(".pst-scrollable-table-container") ?? shown).nextElementSibling;
    return { name: shown.id, links: next?.matches("p.downloads") ? links("a", next) : [] };
  });

  return {
    title: document.querySelector("article h1")?.textContent ?? "",
    texts,
    overflow,
    exhibits,
    // MathJax shows an unknown command in red, and calls it no error.
    mathErrors: all("mjx-merror, mjx-container mtext[mathcolor=red]").map(
      (error) => error.dataset.mjxError ?? error.textContent,
    ),
    images: all("img").map((image) => ({
      source: image.getAttribute("src") ?? "",
      alt: image.alt,
      loaded: image.naturalWidth > 0,
    })),
    ids: all("[id]").map((element) => element.id),
    links: links("a[href]"),
    buttons: links("p.rerun a"),
    menu: links("a.btn-download-source-button"),
  };
}
