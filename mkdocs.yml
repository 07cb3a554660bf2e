site_name: stocktake
site_description: Collect a catalog again and again, never corrupt a value, and state how complete it is.
strict: true
use_directory_urls: false  # so that the site also opens from a folder
hooks: [docs/hooks.py]
exclude_docs: |
  hooks.py
  __pycache__/

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: readthedocs
  highlightjs: false  # it would be loaded from another host
  navigation_depth: 2
extra_css: [manual.css]

markdown_extensions:
  - pymdownx.highlight: { noclasses: true }
  - pymdownx.superfences
  - toc: { permalink: true }

nav:
  - Start: index.md
  - Tutorials:
      - tutorial.md
      - market-tutorial.md
  - How-to:
      - init.md
      - presets.md
      - feeds.md
      - ingest.md
      - scrapy.md
      - python.md
      - market.md
      - freshness.md
      - operations.md
      - dashboard.md
      - review.md
      - incidents.md
      - exports.md
      - history.md
      - warehouse.md
      - contracts.md
      - postgres.md
      - cluster.md
  - Reference:
      - source.md
      - fields.md
      - routes.md
      - fetching.md
      - commands.md
      - calls.md
      - glossary.md
  - Explanation:
      - decisions.md
      - completeness.md
      - a-year.md
      - speed.md
      - architecture.md
