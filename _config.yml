title: Bulk and Tail
author: the Bulk and Tail contributors
copyright: "2027"
exclude_patterns: [".*", generated/*.md, generated/figures/*.md]

# The repository's address, as https://github.com/OWNER/NAME. After setting it, run `make text`.
repository:
  url: ""

# papermill has run the notebooks before Sphinx sees them.
execute:
  execute_notebooks: "off"

parse:
  myst_enable_extensions: [amsmath, colon_fence, deflist, dollarmath]

bibtex_bibfiles: [book/references.bib]

sphinx:
  extra_extensions: [sphinx-mathjax-offline]
  config:
    bibtex_default_style: plain
    bibtex_reference_style: author_year
    html_static_path: [book/static]
    html_extra_path: [generated/downloads]
    html_css_files: [book.css]
    # This replaces what jupyter-book would derive from `html`, `repository` and `launch_buttons`.
    html_theme_options:
      extra_footer: Text and figures are under CC BY 4.0, and code under the MIT licence.
      home_page_in_toc: true
      # The sidebar has a search box already.
      navbar_persistent: []
    myst_heading_anchors: 3
    nb_merge_streams: true
    # Captions and tables arrive as Markdown outputs, with formulas and references in them.
    nb_render_markdown_format: myst
