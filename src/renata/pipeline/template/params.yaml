# Change a value, run `dvc repro`, and only what depends on it is recomputed.

root: .

report:
  alphas: [0.5, 0.75]  # CAI's α: the weight of the gap against accuracy

user_data:
  example:
    path: inputs/example.csv  # CSV, Parquet or Excel
    features: [sex, age, glucose, bmi, smoker]  # the model's inputs; it sees no other column
    person: patient  # optional: one person's rows stay on one side of a split
    synthetic: true  # these rows are invented. Remove this line for real data
  # A folder of images, with a table in it whose column `image` holds their file names:
  # eyes: {path: inputs/eyes, manifest: labels.csv, size: 64, crop: fundus}

studies:
  example:
    dataset: example
    preset: table
    seeds: 5
    label: {column: referred, positive: [yes], names: [not referred, referred]}
    protected: {column: sex}  # or {column: age, cutoff: 60}, {ita: cielab, quantile: 0.5}, or a list
    exclude: [{label: referred, group: female}]  # add `keep: 0.1` to thin the cell; [] for none
    split: {test_per_cell: 150}

# One line per training, named <study>-<run>. Each study needs a baseline. A method is a file in
# src/renata/methods/, and a list of values is a sweep, settled on validation data.
runs:
  example-baseline: {study: example, data: real, method: baseline}
  example-blind: {study: example, data: real, method: blind}
  example-ad: {study: example, data: real, method: ad, beta: [0.5, 1.0]}

presets:
  table:
    train: {network: mlp, hidden: [32], lr: 0.01, batch_size: 128, epochs: 30, patience: 5}
  images:  # downloads timm's ResNet-18 once; `network: small_cnn` needs no download
    train:
      network: resnet18.a1_in1k
      optimizer: adamw
      schedule: one_cycle
      epochs: 3
      adversary: {reads: features, hidden: [512, 512, 512], optimizer: adamw, lr: 0.005}

ita: {}  # the data sets whose skin tone is measured, as in eyes: {kind: fundus}
augment: {}  # the image studies that get a GAN, as in eyes: {change: label}
datasets: {}  # built-in data, as in adult: {reader: adult}
