# download ─► prepare ─► ita ─► partition ─┬───────────────────► train ─► evaluate ─► tables, figures ─► report
#                                          └─► gan ─► augment ─┘
#
# Stages are made from params.yaml, so a new study or run needs no edit here. In each `deps`, the
# data comes first, then the script, then the modules that the script imports. `./run deps`
# rewrites those modules, and copies this file to stages/paper/.
#
# $RENATA_REMOTE marks the stages that use a GPU. It is empty unless `./run --ray` sends them to a
# cluster, and DVC records it unexpanded, so the lock file doesn't depend on where they ran.

stages:
  validate:
    desc: Check all of params.yaml, and write out each study's preset and list of runs
    cmd: PYTHONPATH=${root}/src python ${root}/stages/validate.py
    outs:
      - data/checked
    deps:
      - params.yaml
      - ${root}/stages/validate.py
      - ${root}/src/renata/methods
      - ${root}/src/renata/cells.py
      - ${root}/src/renata/datasets/adult.py
      - ${root}/src/renata/datasets/aptos.py
      - ${root}/src/renata/datasets/archives.py
      - ${root}/src/renata/datasets/celeba.py
      - ${root}/src/renata/datasets/eyepacs.py
      - ${root}/src/renata/datasets/fairface.py
      - ${root}/src/renata/datasets/osmi.py
      - ${root}/src/renata/datasets/own.py
      - ${root}/src/renata/datasets/phantom.py
      - ${root}/src/renata/datasets/reader.py
      - ${root}/src/renata/datasets/store.py
      - ${root}/src/renata/datasets/tables.py
      - ${root}/src/renata/datasets/writer.py
      - ${root}/src/renata/errors.py
      - ${root}/src/renata/evaluation/intervals.py
      - ${root}/src/renata/evaluation/metrics.py
      - ${root}/src/renata/evaluation/sample.py
      - ${root}/src/renata/evaluation/selection.py
      - ${root}/src/renata/experiment/runs.py
      - ${root}/src/renata/files.py
      - ${root}/src/renata/generative/editing/spec.py
      - ${root}/src/renata/generative/stylegan/spec.py
      - ${root}/src/renata/ita/spec.py
      - ${root}/src/renata/partition/attributes.py
      - ${root}/src/renata/partition/store.py
      - ${root}/src/renata/partition/study.py
      - ${root}/src/renata/pictures.py
      - ${root}/src/renata/pipeline/params.py
      - ${root}/src/renata/pipeline/reading.py
      - ${root}/src/renata/pipeline/stage.py
      - ${root}/src/renata/reporting/spec.py
      - ${root}/src/renata/spec.py
      - ${root}/src/renata/training/checkpoint.py
      - ${root}/src/renata/training/device.py
      - ${root}/src/renata/training/examples.py
      - ${root}/src/renata/training/loop.py
      - ${root}/src/renata/training/method.py
      - ${root}/src/renata/training/networks.py
      - ${root}/src/renata/training/recipe.py
      - ${root}/src/renata/training/thresholds.py

  download:
    foreach: ${datasets}
    do:
      desc: Find or fetch a data set's files, and verify them
      cmd: PYTHONPATH=${root}/src python ${root}/stages/download.py ${key}
      params:
        - datasets.${key}
      outs:
        - data/sources/${key}.json
      deps:
        - data/checked/params.ok
        - ${root}/stages/download.py
        - ${root}/src/renata/datasets/${item.reader}.py
        - ${root}/src/renata/datasets/archives.py
        - ${root}/src/renata/datasets/fetch.py
        - ${root}/src/renata/datasets/reader.py
        - ${root}/src/renata/datasets/store.py
        - ${root}/src/renata/datasets/tables.py
        - ${root}/src/renata/datasets/writer.py
        - ${root}/src/renata/errors.py
        - ${root}/src/renata/files.py
        - ${root}/src/renata/pictures.py
        - ${root}/src/renata/pipeline/reading.py
        - ${root}/src/renata/pipeline/stage.py
        - ${root}/src/renata/spec.py

  prepare:
    foreach: ${datasets}
    do:
      desc: Read them into one table of rows and one packed array of images
      cmd: PYTHONPATH=${root}/src python ${root}/stages/prepare.py ${key}
      params:
        - datasets.${key}
      outs:
        - data/datasets/${key}/prepared
      deps:
        - data/sources/${key}.json
        - ${root}/stages/prepare.py
        - ${root}/src/renata/datasets/${item.reader}.py
        - ${root}/src/renata/cells.py
        - ${root}/src/renata/datasets/archives.py
        - ${root}/src/renata/datasets/fetch.py
        - ${root}/src/renata/datasets/reader.py
        - ${root}/src/renata/datasets/store.py
        - ${root}/src/renata/datasets/tables.py
        - ${root}/src/renata/datasets/writer.py
        - ${root}/src/renata/errors.py
        - ${root}/src/renata/files.py
        - ${root}/src/renata/partition/store.py
        - ${root}/src/renata/pictures.py
        - ${root}/src/renata/pipeline/paths.py
        - ${root}/src/renata/pipeline/reading.py
        - ${root}/src/renata/pipeline/stage.py
        - ${root}/src/renata/spec.py

  import_data:
    foreach: ${user_data}
    do:
      desc: The same for your own table or folder of images
      cmd: PYTHONPATH=${root}/src python ${root}/stages/import_data.py ${key}
      params:
        - user_data.${key}
      outs:
        - data/datasets/${key}/prepared
      deps:
        - data/checked/params.ok
        - ${item.path}
        - ${root}/stages/import_data.py
        - ${root}/src/renata/cells.py
        - ${root}/src/renata/datasets/own.py
        - ${root}/src/renata/datasets/store.py
        - ${root}/src/renata/datasets/tables.py
        - ${root}/src/renata/datasets/writer.py
        - ${root}/src/renata/errors.py
        - ${root}/src/renata/files.py
        - ${root}/src/renata/partition/store.py
        - ${root}/src/renata/pictures.py
        - ${root}/src/renata/pipeline/paths.py
        - ${root}/src/renata/pipeline/reading.py
        - ${root}/src/renata/pipeline/stage.py
        - ${root}/src/renata/spec.py

  ita:
    foreach: ${ita}
    do:
      desc: Measure each image's individual typology angle, on both scales
      cmd: PYTHONPATH=${root}/src python ${root}/stages/ita.py ${key}
      params:
        - ita.${key}
      outs:
        - data/datasets/${key}/ita
      deps:
        - data/datasets/${key}/prepared
        - ${root}/stages/ita.py
        - ${root}/src/renata/cells.py
        - ${root}/src/renata/datasets/store.py
        - ${root}/src/renata/errors.py
        - ${root}/src/renata/ita/masks.py
        - ${root}/src/renata/ita/measure.py
        - ${root}/src/renata/ita/spec.py
        - ${root}/src/renata/ita/summary.py
        - ${root}/src/renata/partition/store.py
        - ${root}/src/renata/pipeline/paths.py
        - ${root}/src/renata/pipeline/reading.py
        - ${root}/src/renata/pipeline/stage.py
        - ${root}/src/renata/spec.py

  partition:
    foreach: ${studies}
    do:
      desc: Apply cutoffs and exclusions, and draw the training, validation and test rows
      cmd: PYTHONPATH=${root}/src python ${root}/stages/partition.py ${key}
      params:
        - studies.${key}
      outs:
        - data/studies/${key}/real
        - data/studies/${key}/cells.json
      deps:
        - data/datasets/${item.dataset}
        - ${root}/stages/partition.py
        - ${root}/src/renata/cells.py
        - ${root}/src/renata/datasets/store.py
        - ${root}/src/renata/errors.py
        - ${root}/src/renata/partition/attributes.py
        - ${root}/src/renata/partition/counts.py
        - ${root}/src/renata/partition/split.py
        - ${root}/src/renata/partition/store.py
        - ${root}/src/renata/partition/study.py
        - ${root}/src/renata/pipeline/paths.py
        - ${root}/src/renata/pipeline/reading.py
        - ${root}/src/renata/pipeline/stage.py
        - ${root}/src/renata/spec.py

  gan:
    foreach: ${augment}
    do:
      desc: Train a StyleGAN on the study's training rows
      cmd: PYTHONPATH=${root}/src python $RENATA_REMOTE ${root}/stages/gan.py ${key}
      outs:
        - data/studies/${key}/gan
      deps:
        - data/studies/${key}/real
        - data/checked/${key}/gan.json
        - ${root}/stages/gan.py
        - ${root}/src/renata/cells.py
        - ${root}/src/renata/datasets/store.py
        - ${root}/src/renata/errors.py
        - ${root}/src/renata/files.py
        - ${root}/src/renata/generative/images.py
        - ${root}/src/renata/generative/stylegan/augment.py
        - ${root}/src/renata/generative/stylegan/distance.py
        - ${root}/src/renata/generative/stylegan/networks.py
        - ${root}/src/renata/generative/stylegan/spec.py
        - ${root}/src/renata/generative/stylegan/train.py
        - ${root}/src/renata/partition/store.py
        - ${root}/src/renata/pipeline/paths.py
        - ${root}/src/renata/pipeline/reading.py
        - ${root}/src/renata/pipeline/stage.py
        - ${root}/src/renata/pipeline/work.py
        - ${root}/src/renata/spec.py
        - ${root}/src/renata/training/checkpoint.py
        - ${root}/src/renata/training/device.py
        - ${root}/src/renata/training/recipe.py

  augment:
    foreach: ${augment}
    do:
      desc: Edit generated images into the excluded cell
      cmd: PYTHONPATH=${root}/src python $RENATA_REMOTE ${root}/stages/augment.py ${key}
      params:
        - augment.${key}
      outs:
        - data/studies/${key}/augmented
        - data/studies/${key}/edits
      deps:
        - data/studies/${key}/real
        - data/studies/${key}/gan
        - data/checked/${key}/train.json
        - ${root}/stages/augment.py
        - ${root}/src/renata/cells.py
        - ${root}/src/renata/datasets/store.py
        - ${root}/src/renata/errors.py
        - ${root}/src/renata/files.py
        - ${root}/src/renata/generative/editing/classifiers.py
        - ${root}/src/renata/generative/editing/edit.py
        - ${root}/src/renata/generative/editing/fill.py
        - ${root}/src/renata/generative/editing/spec.py
        - ${root}/src/renata/generative/images.py
        - ${root}/src/renata/generative/stylegan/networks.py
        - ${root}/src/renata/generative/stylegan/spec.py
        - ${root}/src/renata/partition/store.py
        - ${root}/src/renata/pipeline/paths.py
        - ${root}/src/renata/pipeline/reading.py
        - ${root}/src/renata/pipeline/stage.py
        - ${root}/src/renata/pipeline/work.py
        - ${root}/src/renata/spec.py
        - ${root}/src/renata/training/checkpoint.py
        - ${root}/src/renata/training/device.py
        - ${root}/src/renata/training/examples.py
        - ${root}/src/renata/training/loop.py
        - ${root}/src/renata/training/method.py
        - ${root}/src/renata/training/networks.py
        - ${root}/src/renata/training/recipe.py
        - ${root}/src/renata/training/thresholds.py

  judge:
    foreach: ${augment}
    do:
      desc: Count the edits that landed in their cell, for the report only
      cmd: PYTHONPATH=${root}/src python $RENATA_REMOTE ${root}/stages/judge.py ${key}
      params:
        - studies.${key}
        - ita
      outs:
        - data/studies/${key}/judged
      deps:
        - data/studies/${key}/real
        - data/studies/${key}/augmented
        - data/studies/${key}/edits
        - data/checked/${key}/train.json
        - ${root}/stages/judge.py
        - ${root}/src/renata/cells.py
        - ${root}/src/renata/datasets/archives.py
        - ${root}/src/renata/datasets/phantom.py
        - ${root}/src/renata/datasets/reader.py
        - ${root}/src/renata/datasets/store.py
        - ${root}/src/renata/datasets/writer.py
        - ${root}/src/renata/errors.py
        - ${root}/src/renata/files.py
        - ${root}/src/renata/generative/editing/classifiers.py
        - ${root}/src/renata/generative/editing/edit.py
        - ${root}/src/renata/generative/editing/fill.py
        - ${root}/src/renata/generative/editing/judge.py
        - ${root}/src/renata/generative/editing/spec.py
        - ${root}/src/renata/generative/images.py
        - ${root}/src/renata/generative/stylegan/networks.py
        - ${root}/src/renata/generative/stylegan/spec.py
        - ${root}/src/renata/ita/masks.py
        - ${root}/src/renata/ita/measure.py
        - ${root}/src/renata/ita/spec.py
        - ${root}/src/renata/partition/attributes.py
        - ${root}/src/renata/partition/store.py
        - ${root}/src/renata/partition/study.py
        - ${root}/src/renata/pictures.py
        - ${root}/src/renata/pipeline/paths.py
        - ${root}/src/renata/pipeline/reading.py
        - ${root}/src/renata/pipeline/stage.py
        - ${root}/src/renata/pipeline/work.py
        - ${root}/src/renata/spec.py
        - ${root}/src/renata/training/checkpoint.py
        - ${root}/src/renata/training/device.py
        - ${root}/src/renata/training/examples.py
        - ${root}/src/renata/training/loop.py
        - ${root}/src/renata/training/method.py
        - ${root}/src/renata/training/networks.py
        - ${root}/src/renata/training/recipe.py
        - ${root}/src/renata/training/thresholds.py

  train:
    foreach: ${runs}
    do:
      desc: Train one method over its settings and the study's seeds
      cmd: PYTHONPATH=${root}/src python $RENATA_REMOTE ${root}/stages/train.py ${key}
      params:
        - runs.${key}
      outs:
        - data/studies/${item.study}/runs/${key}
      deps:
        - data/studies/${item.study}/${item.data}
        - data/checked/${item.study}/train.json
        - ${root}/stages/train.py
        - ${root}/src/renata/methods/${item.method}.py
        - ${root}/src/renata/training
        - ${root}/src/renata/cells.py
        - ${root}/src/renata/datasets/store.py
        - ${root}/src/renata/errors.py
        - ${root}/src/renata/experiment/models.py
        - ${root}/src/renata/experiment/runs.py
        - ${root}/src/renata/experiment/sweep.py
        - ${root}/src/renata/experiment/workers.py
        - ${root}/src/renata/files.py
        - ${root}/src/renata/partition/attributes.py
        - ${root}/src/renata/partition/store.py
        - ${root}/src/renata/partition/study.py
        - ${root}/src/renata/pipeline/paths.py
        - ${root}/src/renata/pipeline/reading.py
        - ${root}/src/renata/pipeline/stage.py
        - ${root}/src/renata/pipeline/work.py
        - ${root}/src/renata/processes.py
        - ${root}/src/renata/spec.py

  evaluate:
    foreach: ${studies}
    do:
      desc: Reduce predictions to per-seed metrics and bootstrap draws
      cmd: PYTHONPATH=${root}/src python ${root}/stages/evaluate.py ${key}
      params:
        - studies.${key}
      outs:
        - ${root}/reports/${key}/aggregates: {cache: false}
      deps:
        - data/studies/${key}/real
        - data/studies/${key}/runs
        - data/checked/${key}/runs.json
        - ${root}/stages/evaluate.py
        - ${root}/src/renata/cells.py
        - ${root}/src/renata/datasets/store.py
        - ${root}/src/renata/errors.py
        - ${root}/src/renata/evaluation/aggregates.py
        - ${root}/src/renata/evaluation/intervals.py
        - ${root}/src/renata/evaluation/metrics.py
        - ${root}/src/renata/evaluation/sample.py
        - ${root}/src/renata/evaluation/scoring.py
        - ${root}/src/renata/evaluation/selection.py
        - ${root}/src/renata/evaluation/study.py
        - ${root}/src/renata/partition/store.py
        - ${root}/src/renata/pipeline/paths.py
        - ${root}/src/renata/pipeline/reading.py
        - ${root}/src/renata/pipeline/stage.py
        - ${root}/src/renata/spec.py

  describe:
    foreach: ${studies}
    do:
      desc: Collect the cell counts, curves and sheets that a report may share
      cmd: PYTHONPATH=${root}/src python ${root}/stages/describe.py ${key}
      params:
        - studies.${key}
        - augment
      outs:
        - ${root}/reports/${key}/context: {cache: false}
      deps:
        - data/datasets/${item.dataset}
        - data/studies/${key}
        - ${root}/stages/describe.py
        - ${root}/src/renata/cells.py
        - ${root}/src/renata/datasets/store.py
        - ${root}/src/renata/errors.py
        - ${root}/src/renata/files.py
        - ${root}/src/renata/partition/attributes.py
        - ${root}/src/renata/partition/store.py
        - ${root}/src/renata/partition/study.py
        - ${root}/src/renata/pipeline/describe.py
        - ${root}/src/renata/pipeline/paths.py
        - ${root}/src/renata/pipeline/reading.py
        - ${root}/src/renata/pipeline/stage.py
        - ${root}/src/renata/reporting/context.py
        - ${root}/src/renata/reporting/published.py
        - ${root}/src/renata/reporting/published.toml
        - ${root}/src/renata/spec.py

  tables:
    foreach: ${studies}
    do:
      desc: Write the results, and the paper's tables in Markdown and LaTeX
      cmd: PYTHONPATH=${root}/src python ${root}/stages/tables.py ${key}
      params:
        - report
      outs:
        - ${root}/reports/${key}/results.csv: {cache: false}
        - ${root}/reports/${key}/tables: {cache: false}
      metrics:
        - ${root}/reports/${key}/metrics.json: {cache: false}
      plots:
        - ${root}/reports/${key}/plot.csv: {cache: false, template: scatter, x: gap, y: utility}
      deps:
        - ${root}/reports/${key}/aggregates
        - ${root}/reports/${key}/context
        - ${root}/stages/tables.py
        - ${root}/src/renata/errors.py
        - ${root}/src/renata/evaluation/aggregates.py
        - ${root}/src/renata/evaluation/intervals.py
        - ${root}/src/renata/evaluation/metrics.py
        - ${root}/src/renata/evaluation/results.py
        - ${root}/src/renata/evaluation/sample.py
        - ${root}/src/renata/evaluation/scoring.py
        - ${root}/src/renata/evaluation/verdicts.py
        - ${root}/src/renata/files.py
        - ${root}/src/renata/pipeline/reading.py
        - ${root}/src/renata/pipeline/stage.py
        - ${root}/src/renata/reporting/blocks.py
        - ${root}/src/renata/reporting/claims.py
        - ${root}/src/renata/reporting/contest.py
        - ${root}/src/renata/reporting/context.py
        - ${root}/src/renata/reporting/exports.py
        - ${root}/src/renata/reporting/finding.py
        - ${root}/src/renata/reporting/glossary.py
        - ${root}/src/renata/reporting/paper_layout.py
        - ${root}/src/renata/reporting/published.py
        - ${root}/src/renata/reporting/published.toml
        - ${root}/src/renata/reporting/score_tables.py
        - ${root}/src/renata/reporting/spec.py
        - ${root}/src/renata/reporting/study.py
        - ${root}/src/renata/reporting/study_tables.py
        - ${root}/src/renata/reporting/terminal.py
        - ${root}/src/renata/reporting/text.py
        - ${root}/src/renata/reporting/words.py
        - ${root}/src/renata/spec.py

  figures:
    foreach: ${studies}
    do:
      desc: Draw the figures
      cmd: PYTHONPATH=${root}/src python ${root}/stages/figures.py ${key}
      params:
        - report
      outs:
        - ${root}/reports/${key}/figures: {cache: false}
      deps:
        - ${root}/reports/${key}/aggregates
        - ${root}/reports/${key}/context
        - ${root}/stages/figures.py
        - ${root}/src/renata/errors.py
        - ${root}/src/renata/evaluation/aggregates.py
        - ${root}/src/renata/evaluation/intervals.py
        - ${root}/src/renata/evaluation/metrics.py
        - ${root}/src/renata/evaluation/sample.py
        - ${root}/src/renata/evaluation/scoring.py
        - ${root}/src/renata/evaluation/verdicts.py
        - ${root}/src/renata/files.py
        - ${root}/src/renata/pipeline/reading.py
        - ${root}/src/renata/pipeline/stage.py
        - ${root}/src/renata/reporting/blocks.py
        - ${root}/src/renata/reporting/canvas.py
        - ${root}/src/renata/reporting/contest.py
        - ${root}/src/renata/reporting/context.py
        - ${root}/src/renata/reporting/context_figures.py
        - ${root}/src/renata/reporting/figures.py
        - ${root}/src/renata/reporting/palette.py
        - ${root}/src/renata/reporting/result_figures.py
        - ${root}/src/renata/reporting/spec.py
        - ${root}/src/renata/reporting/study.py
        - ${root}/src/renata/reporting/text.py
        - ${root}/src/renata/reporting/words.py
        - ${root}/src/renata/spec.py

  report:
    foreach: ${studies}
    do:
      desc: Write the study's pages
      cmd: PYTHONPATH=${root}/src python ${root}/stages/report.py ${key}
      params:
        - report
      outs:
        - ${root}/reports/${key}/README.md: {cache: false}
        - ${root}/reports/${key}/index.html: {cache: false}
        - data/headlines/${key}.json
      deps:
        - ${root}/reports/${key}/aggregates
        - ${root}/reports/${key}/context
        - ${root}/reports/${key}/tables
        - ${root}/reports/${key}/figures
        - ${root}/stages/report.py
        - ${root}/src/renata/errors.py
        - ${root}/src/renata/evaluation/aggregates.py
        - ${root}/src/renata/evaluation/intervals.py
        - ${root}/src/renata/evaluation/metrics.py
        - ${root}/src/renata/evaluation/sample.py
        - ${root}/src/renata/evaluation/scoring.py
        - ${root}/src/renata/evaluation/verdicts.py
        - ${root}/src/renata/pipeline/reading.py
        - ${root}/src/renata/pipeline/stage.py
        - ${root}/src/renata/reporting/blocks.py
        - ${root}/src/renata/reporting/captions.py
        - ${root}/src/renata/reporting/claims.py
        - ${root}/src/renata/reporting/contest.py
        - ${root}/src/renata/reporting/context.py
        - ${root}/src/renata/reporting/context_sections.py
        - ${root}/src/renata/reporting/finding.py
        - ${root}/src/renata/reporting/glossary.py
        - ${root}/src/renata/reporting/palette.py
        - ${root}/src/renata/reporting/paper_layout.py
        - ${root}/src/renata/reporting/papers/claim.py
        - ${root}/src/renata/reporting/papers/groupmixnorm_claims.py
        - ${root}/src/renata/reporting/papers/sizes.py
        - ${root}/src/renata/reporting/published.py
        - ${root}/src/renata/reporting/published.toml
        - ${root}/src/renata/reporting/render.py
        - ${root}/src/renata/reporting/score_tables.py
        - ${root}/src/renata/reporting/slider.py
        - ${root}/src/renata/reporting/spec.py
        - ${root}/src/renata/reporting/study.py
        - ${root}/src/renata/reporting/study_page.py
        - ${root}/src/renata/reporting/study_tables.py
        - ${root}/src/renata/reporting/synthetic_section.py
        - ${root}/src/renata/reporting/templates
        - ${root}/src/renata/reporting/text.py
        - ${root}/src/renata/reporting/words.py
        - ${root}/src/renata/spec.py

  # Both pipelines write reports/README.md and reports/index.html, so neither can declare them.
  overview:
    desc: List every study that has a report
    cmd: PYTHONPATH=${root}/src python ${root}/stages/overview.py
    params:
      - report
    deps:
      - data/headlines
      - ${root}/stages/overview.py
      - ${root}/src/renata/errors.py
      - ${root}/src/renata/evaluation/aggregates.py
      - ${root}/src/renata/evaluation/intervals.py
      - ${root}/src/renata/evaluation/metrics.py
      - ${root}/src/renata/evaluation/sample.py
      - ${root}/src/renata/evaluation/scoring.py
      - ${root}/src/renata/evaluation/verdicts.py
      - ${root}/src/renata/pipeline/reading.py
      - ${root}/src/renata/pipeline/stage.py
      - ${root}/src/renata/reporting/blocks.py
      - ${root}/src/renata/reporting/contest.py
      - ${root}/src/renata/reporting/context.py
      - ${root}/src/renata/reporting/finding.py
      - ${root}/src/renata/reporting/overview.py
      - ${root}/src/renata/reporting/palette.py
      - ${root}/src/renata/reporting/papers/claim.py
      - ${root}/src/renata/reporting/papers/groupmixnorm_claims.py
      - ${root}/src/renata/reporting/papers/page.py
      - ${root}/src/renata/reporting/papers/remarks.py
      - ${root}/src/renata/reporting/papers/renata_claims.py
      - ${root}/src/renata/reporting/papers/sizes.py
      - ${root}/src/renata/reporting/published.py
      - ${root}/src/renata/reporting/published.toml
      - ${root}/src/renata/reporting/render.py
      - ${root}/src/renata/reporting/spec.py
      - ${root}/src/renata/reporting/study.py
      - ${root}/src/renata/reporting/templates
      - ${root}/src/renata/reporting/text.py
      - ${root}/src/renata/reporting/words.py
      - ${root}/src/renata/spec.py
