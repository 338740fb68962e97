root: .
report: {alphas: [0.5]}

user_data:
  visits:
    path: inputs/visits.csv
    features: [sex, age, glucose, bmi, smoker]
    person: patient
    synthetic: true

studies:
  clinic:
    dataset: visits
    preset: table
    seeds: 5
    label: {column: referred, positive: [yes], names: [not referred, referred]}
    protected: {column: sex}
    exclude: [{label: referred, group: female, keep: 0.1}]
    split: {test_per_cell: 120}

runs:
  clinic-baseline: {study: clinic, data: real, method: baseline}
  clinic-blind: {study: clinic, data: real, method: blind}

presets:
  table:
    train: {network: mlp, hidden: [32], lr: 0.01, batch_size: 128, epochs: 30, patience: 5}

datasets: {}
ita: {}
augment: {}
