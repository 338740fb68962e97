# download ─► prepare ─► ita ─► partition ─┬──────────────────────────► fit, train ─► evaluate ─► tables, figures ─► report
#                           └─► embed ─┘   └─► gan ─► augment, graft ─┘
#
# Stages are made from params.yaml, so a new study or run needs no edit here. `validate` writes each
# stage's stamp, data/checked/<stage>/<key>: the settings that it will use, and a digest of the code
# that it imports. A stage reruns when its stamp or its data changes. `params` only give `dvc status`
# something to name. Outputs that may hold pictures are never pushed.
#
# $RENATA_REMOTE is empty unless `--ray` sends the stage to a cluster. DVC records it unexpanded, so
# the lock file doesn't depend on where a stage ran.

vars:
  - {top: ../.., run: PYTHONPATH=../../src python -P $RENATA_REMOTE -m renata stage}
  - {datasets: {}, user_data: {}, ita: {}, embed: {}, studies: {}, augment: {}, runs: {}}  # each is optional

metrics: [metrics]
plots:  # the templates are in .dvc/plots/
  - plots/runs: {template: runs, x: x, y: y}
  - plots/curves: {template: curves, x: epoch, y: validation}

stages:
  validate:
    desc: Check params.yaml, and record each stage's settings and code
    cmd: ${run} validate
    always_changed: true  # it looks at the code and the data, which no list of deps could name
    deps: [params.yaml]
    outs: [data/checked: {persist: true}]  # so DVC never restores another release's stamps

  download:
    foreach: ${datasets}
    do:
      desc: Find or fetch a data set's files, and verify them
      cmd: ${run} download ${key}
      deps: ["data/checked/download/${key}"]
      outs: ["data/sources/${key}.json"]

  prepare:
    foreach: ${datasets}
    do:
      desc: Read them into one table of rows and one packed array of images
      cmd: ${run} prepare ${key}
      deps: ["data/checked/prepare/${key}", "data/sources/${key}.json"]
      outs: ["data/datasets/${key}/prepared": {push: false}]

  import_data:
    foreach: ${user_data}
    do:
      desc: The same for your own table or folder of images
      cmd: ${run} import_data ${key}
      deps: ["data/checked/import_data/${key}", "${item.path}"]
      outs: ["data/sources/${key}.json", "data/datasets/${key}/prepared": {push: false}]

  ita:
    foreach: ${ita}
    do:
      desc: Measure each image's individual typology angle, on both scales
      cmd: ${run} ita ${key}
      deps: ["data/checked/ita/${key}", "data/datasets/${key}/prepared"]
      outs: ["data/datasets/${key}/ita": {push: false}]

  embed:
    foreach: ${embed}
    do:
      desc: Turn images into a data set of a frozen backbone's features, unless they are current
      cmd: ${run} embed ${key}
      deps: ["data/checked/embed/${key}", "data/datasets/${item.dataset}"]
      outs: ["data/datasets/${key}": {push: false, persist: true}]

  partition:
    foreach: ${studies}
    do:
      desc: Apply cutoffs and exclusions, and draw the training, validation and test rows
      cmd: ${run} partition ${key}
      params: ["studies.${key}.label", "studies.${key}.protected"]
      deps: ["data/checked/partition/${key}", "data/datasets/${item.dataset}"]
      outs: ["data/studies/${key}/real", "data/studies/${key}/cells.json", "data/studies/${key}/for_gan"]

  gan:
    foreach: ${augment}
    do:
      desc: Train a StyleGAN on the study's training rows
      cmd: ${run} gan ${key}
      deps: ["data/checked/gan/${key}", "data/studies/${key}/for_gan"]
      outs: ["data/studies/${key}/gan": {push: false}]

  augment:
    foreach: ${augment}
    do:
      desc: Edit generated images into the excluded cell
      cmd: ${run} augment ${key}
      deps: ["data/checked/augment/${key}", "data/studies/${key}/real", "data/studies/${key}/gan"]
      outs:
        - data/studies/${key}/augmented: {push: false}
        - data/studies/${key}/edits: {push: false}

  graft:
    foreach: ${augment}
    do:
      desc: Add a share of such an edit to real images, if a run trains on those
      cmd: ${run} graft ${key}
      deps: ["data/checked/graft/${key}", "data/studies/${key}/real", "data/studies/${key}/gan"]
      outs:
        - data/studies/${key}/grafted: {push: false}
        - data/studies/${key}/reversed: {push: false}
        - data/studies/${key}/grafts: {push: false}

  judge:
    foreach: ${augment}
    do:
      desc: Count the edits that landed in their cell, for the report only
      cmd: ${run} judge ${key}
      deps:
        - data/checked/judge/${key}
        - data/studies/${key}/real
        - data/studies/${key}/augmented
        - data/studies/${key}/edits
        - data/studies/${key}/grafted
      outs: ["data/studies/${key}/judged"]

  fit:
    foreach: ${studies}
    do:
      desc: Train the study's `methods` in one process, and keep those that are current
      cmd: ${run} fit ${key}
      params: ["studies.${key}"]
      deps: ["data/checked/fit/${key}", "data/studies/${key}/real"]
      outs: ["data/studies/${key}/runs/fit": {persist: true}]

  fit_augmented:
    foreach: ${augment}
    do:
      desc: The same for those that wait for synthetic images
      cmd: ${run} fit_augmented ${key}
      deps:
        - data/checked/fit_augmented/${key}
        - data/studies/${key}/real
        - data/studies/${key}/augmented
        - data/studies/${key}/grafted
        - data/studies/${key}/reversed
      outs: ["data/studies/${key}/runs/fit_augmented": {persist: true}]

  train:
    foreach: ${runs}
    do:
      desc: Train one line of `runs` over its settings and the study's seeds
      cmd: ${run} train ${key}
      params: ["runs.${key}"]
      deps: ["data/checked/train/${key}", "data/studies/${item.study}/${item.data}"]
      outs: ["data/studies/${item.study}/runs/${key}"]

  forecast:
    foreach: ${studies}
    do:
      desc: Weigh held-out rows to stand in for an absent, rare or rotated cell
      cmd: ${run} forecast ${key}
      deps: ["data/checked/forecast/${key}", "data/studies/${key}/real"]
      outs: ["data/studies/${key}/forecast"]

  evaluate:
    foreach: ${studies}
    do:
      desc: Reduce predictions to per-seed metrics and bootstrap draws
      cmd: ${run} evaluate ${key}
      deps: ["data/checked/evaluate/${key}", "data/studies/${key}/real", "data/studies/${key}/runs", "data/studies/${key}/forecast"]
      outs: ["${top}/reports/${key}/aggregates": {cache: false}]

  describe:
    foreach: ${studies}
    do:
      desc: Collect the cell counts, curves and sheets that a report may share
      cmd: ${run} describe ${key}
      deps: ["data/checked/describe/${key}", "data/datasets/${item.dataset}", "data/studies/${key}"]
      outs:
        - ${top}/reports/${key}/context: {cache: false}
        - plots/curves/${key}.csv: {cache: false}

  tables:
    foreach: ${studies}
    do:
      desc: Write the results, and the table for a paper in Markdown and LaTeX
      cmd: ${run} tables ${key}
      deps: ["data/checked/tables/${key}", "${top}/reports/${key}/aggregates", "${top}/reports/${key}/context"]
      outs:
        - ${top}/reports/${key}/results.csv: {cache: false}
        - ${top}/reports/${key}/metrics.json: {cache: false}
        - ${top}/reports/${key}/tables: {cache: false}
        - metrics/${key}: {cache: false}
        - plots/runs/${key}.csv: {cache: false}

  figures:
    foreach: ${studies}
    do:
      desc: Draw the figures, for the page and as PDF
      cmd: ${run} figures ${key}
      deps: ["data/checked/figures/${key}", "${top}/reports/${key}/aggregates", "${top}/reports/${key}/context"]
      outs: ["${top}/reports/${key}/figures": {cache: false}, "data/pdf/${key}": {push: false}]

  report:
    foreach: ${studies}
    do:
      desc: Write the study's pages, and bring the overview up to date
      cmd: ${run} report ${key}
      deps:
        - data/checked/report/${key}
        - ${top}/reports/${key}/aggregates
        - ${top}/reports/${key}/context
        - ${top}/reports/${key}/tables
        - ${top}/reports/${key}/figures
      outs:
        - ${top}/reports/${key}/README.md: {cache: false}
        - ${top}/reports/${key}/index.html: {cache: false}
        - data/headlines/${key}.json

  # `report` and the other pipelines write reports/README.md and index.html too, so none declares them.
  overview:
    desc: List every study that has a report
    cmd: ${run} overview
    deps: [data/checked/overview, data/headlines]
