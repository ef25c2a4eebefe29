site_name: orbweb
theme:
  name: material
  font: false
exclude_docs: "*.py"
markdown_extensions: [pymdownx.superfences, pymdownx.highlight]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            heading_level: 3
            merge_init_into_class: true
            docstring_options: {warn_unknown_params: false, warn_missing_types: false}
nav:
  - index.md
  - Jobs:
      - black-spots.md
      - exposure.md
      - relative-risk.md
      - heat-maps.md
      - time.md
      - tables.md
  - Spaces: [streets.md, surfaces.md, globe.md, directions.md, textures.md, graphs.md]
  - Input: [files.md, formats.md, repeats.md, large-data.md]
  - Results: [output.md, pictures.md, web-maps.md]
  - Methods: [default.md, methods.md, grids.md]
  - Theory: [theory.md, theorems.md]
  - Reference: [api.md, command-line.md, limits.md, format.md, translating.md]
  - benchmarks.md
  - architecture.md
