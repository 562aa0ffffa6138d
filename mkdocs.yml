site_name: Flipsets
site_description: Exact actionable recourse
theme:
  name: readthedocs
markdown_extensions: [tables, fenced_code, toc]
validation:
  anchors: warn
  omitted_files: warn
nav:
  - index.md
  - tutorial.md
  - Stating a problem: [problem-file.md, rules.md, causal-recourse.md, models.md]
  - Running it: [commands.md, batches.md, report.md, explanations.md]
  - Trusting it: [certificates.md, formulation.md]
  - Solvers: [solvers.md, comparing-solvers.md, benchmarks.md]
  - Reference: [api.md, architecture.md, limits.md]
