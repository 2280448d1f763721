# `make docs` builds this site. tools/site_pages.py gives it the repository's own layout.
site_name: gallae
site_dir: build/site
use_directory_urls: false
hooks: [tools/site_pages.py]
watch: [README.md, README.ko.md, CHANGELOG.md, CONTRIBUTING.md]

strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
# The model cards and the examples' notes are reached by links.
not_in_nav: |
  src/**
  examples/**

theme:
  name: material
  # The reader's own fonts are used, so that a page fetches nothing from another host.
  font: false
  palette: { primary: white, accent: blue }
  features: [navigation.sections, navigation.footer, content.code.copy, search.highlight]

extra_javascript: [tools/site_search.js]
plugins:
  - search:
      lang: [en, ko]

markdown_extensions:
  - tables
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      # These are the anchors that GitHub makes, so one link serves in both places.
      slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } }

nav:
  - Home: README.md
  - Guides:
      - Analyst: docs/guide-analyst.md
      - Engineer: docs/guide-engineer.md
      - Student: docs/guide-student.md
      - Teams: docs/teams.md
  - 한국어:
      - 소개: README.ko.md
      - 분석 담당자 안내서: docs/guide-analyst.ko.md
  - Before you rely on it:
      - docs/trust.md
      - docs/privacy.md
      - docs/benchmarks.md
  - Working on a sheet:
      - docs/windows.md
      - docs/app.md
      - docs/fill.md
      - docs/no-labels.md
      - docs/llm.md
      - docs/trend.md
      - docs/files.md
  - Models:
      - docs/workflow.md
      - docs/default-model.md
      - docs/methods.md
      - docs/serving.md
      - docs/analysis.md
  - Look-up:
      - docs/reference.md
      - CHANGELOG.md
      - CONTRIBUTING.md
      - docs/architecture.md
