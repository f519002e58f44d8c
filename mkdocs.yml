site_name: selftaught
theme: readthedocs
extra_css: [tables.css]
nav:
  - index.md
  - What to do:
      - photos.md
      - texts.md
      - spreadsheet.md
      - sounds.md
      - tutorial.md
      - find.md
      - clean.md
      - next-batch.md
      - python.md
      - sparse-coding.md
      - recipes.md
      - papers.md
  - Reference:
      - glossary.md
      - app.md
      - names.md
      - goals.md
      - audits.md
      - export.md
      - labels.md
      - formats.md
      - large-data.md
      - choosing.md
      - commands.md
      - api.md
      - how-it-works.md
      - proof.md
      - architecture.md
  - Results:
      - results/index.md
      - results/suite.md
      - results/few-labels.md
      - results/names.md
      - results/finishing.md
      - results/audits.md
      - results/drift.md
      - results/languages.md
      - results/sounds.md
      - results/app.md
      - results/waiting.md
      - results/faces.md
      - results/self-taught.md
      - results/sesm.md
      - benchmarks.md
exclude_docs: |
  *.py
  __pycache__/
hooks: [docs/hooks.py]
validation:
  omitted_files: warn
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            heading_level: 3
            inherited_members: true
            filters: ["!^_"]
            merge_init_into_class: true
            show_bases: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            docstring_section_style: list
            docstring_options: {warnings: false}
