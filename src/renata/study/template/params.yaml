# Change a value, run `dvc repro`, and only what depends on it is recomputed.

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
    label: {column: referred, positive: [yes], names: [not referred, referred]}
    protected: {column: sex}  # or {column: age, cutoff: 60}, or a list
    exclude: [{label: referred, group: female}]  # add `keep: 0.1` to thin the cell; [] for none
    # Each is compared with a baseline. A list of values is a sweep, settled on validation data.
    # Without `methods`, a study gets the recommended few.
    methods:
      blind: {}
      ad: {beta: [0.5, 1.0]}
