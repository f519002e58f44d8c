site_name: selftaught
theme: readthedocs
nav:
  - index.md
  - app.md
  - words.md
  - sounds.md
  - finishing.md
  - labels.md
  - tutorial.md
  - choosing.md
  - delivering.md
  - proof.md
  - how-it-works.md
  - large-data.md
  - recipes.md
  - migrating.md
  - papers.md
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
  - formats.md
  - api.md
  - commands.md
  - architecture.md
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
