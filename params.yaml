# Change a value, run `dvc repro`, and only what depends on it is recomputed.
# docs/studies.md lists every key.

report:
  alphas: [0.5, 0.75]  # CAI's α: the weight of the gap against accuracy
  studies:  # what pages call things, in place of the data's own names
    osmi_gender: {data: OSMI survey}
    osmi_age: {data: OSMI survey}
    phantom: {data: Drawn retinas, label: disease, groups: pigment}
    adult: {data: Adult census}
    adult_missing: {data: Adult census}
    fairface_gender: {data: FairFace images}
    fairface_ita: {data: FairFace images, groups: skin tone, caveat: it shares its images with a development study}
    fairface_gender_features: {data: FairFace features}
    fairface_race_features: {data: FairFace features}

# Under `methods`, beta is the adversary's weight β. A list is a sweep, settled on validation data.
studies:
  osmi_gender:
    dataset: osmi
    preset: survey
    seeds: 20
    development: true
    paper_tables: [1, 9]
    label: {column: treatment, values: [untreated, treated]}
    protected: {column: gender, values: [female, male]}
    # The paper says "treated", but its test sizes fit the untreated cell: docs/studies.md.
    exclude: [{label: untreated, group: female}]
    split: {splits: 20}
    methods:
      baseline: {}
      cat: {method: baseline, ablation: true, train: {network: concat}}
      noise: {sigma: 1.0}
      freeze_addp: {method: ad, beta: 1.0, sees_label: false, take_turns: true, ablation: true}
      cat_addp: {method: ad, beta: 1.0, sees_label: false, ablation: true, train: {network: concat}}
      addp: {method: ad, beta: 1.0, sees_label: false, ablation: true}
      ad: {beta: 1.0}
      blind: {}
      groupmixnorm: {alpha: 0.1}

  osmi_age:
    dataset: osmi
    preset: survey
    seeds: 20
    development: true
    paper_tables: [2, 10]
    label: {column: treatment, values: [untreated, treated]}
    protected: {column: age, cutoff: 40, names: [younger, older]}
    exclude: [{label: untreated, group: older}]
    split: {splits: 20}
    methods:
      baseline: {}
      cat: {method: baseline, ablation: true, train: {network: concat}}
      noise: {sigma: 1.0}
      freeze_addp: {method: ad, beta: 1.0, sees_label: false, take_turns: true, ablation: true}
      cat_addp: {method: ad, beta: 1.0, sees_label: false, ablation: true, train: {network: concat}}
      addp: {method: ad, beta: 1.0, sees_label: false, ablation: true}
      ad: {beta: 1.0}
      blind: {}
      groupmixnorm: {alpha: 0.1}

  phantom:
    dataset: phantom
    preset: phantom
    seeds: 3
    development: true
    label: {column: lesions, cutoff: 1, names: [healthy, diseased]}
    protected: {ita: cielab, quantile: 0.5}
    exclude: [{label: diseased, group: dark}]
    split: {train_rows: 2000, test_per_cell: 300}
    methods:
      baseline: {}
      ad: {beta: [0.1, 0.5]}
      ia: {method: baseline, data: augmented}
      renata: {method: ad, data: augmented, beta: [0.1, 0.5]}
      renata_filter: {method: ad, data: augmented, beta: [0.1, 0.5], filtered: true}
      renata_plus: {data: augmented}
      groupmixnorm: {alpha: 0.1}
      ceiling: {}

  fairface_gender:
    dataset: fairface
    preset: faces_cpu
    seeds: 3
    development: true
    label: {column: age, cutoff: 40, names: [younger, older]}
    protected: {column: gender}
    exclude: [{label: older, group: female}]
    split: {train_rows: 6400, validation_share: 0.1, test_per_cell: 500}

  fairface_ita:
    dataset: fairface
    preset: faces_cpu
    seeds: 3
    label: {column: age, cutoff: 40, names: [younger, older]}
    protected: {ita: lab8, quantile: 0.4}
    exclude: [{label: older, group: dark}]
    split: {train_rows: 5600, validation_share: 0.1, test_per_cell: 400}
    transfer:
      race: {protected: {column: race, values: [black, white]}, test_per_cell: 200}

  adult:
    dataset: adult
    preset: census
    seeds: 10
    selection: {rule: tradeoff, gap: dpd}
    label: {column: income, values: [low, high]}
    protected: {column: sex}
    exclude: []
    split: {test_share: 0.2, validation_share: 0.25, splits: 10}
    # Strengths are listed weakest first. docs/methods.md gives the reason for each `train` override.
    methods:
      baseline: {}
      groupmixnorm: {alpha: [0.1, 0.4, 1.0], placement: [every, last], train: {epochs: 5}}
      groupmixnorm_long: {method: groupmixnorm, alpha: 0.1}
      zhang: {alpha: [0.01, 0.1, 1.0], train: {schedule: one_cycle}}
      fair_mixup_dp: {method: fair_mixup, criterion: dp, strength: [0.1, 0.3, 0.7]}
      fair_mixup_eo: {method: fair_mixup, criterion: eo, strength: [0.5, 5.0], train: {sampling: cells, batch_size: 2000}}
      fair_mixup_dp_manifold: {method: fair_mixup, criterion: dp, space: manifold, strength: [0.1, 0.7]}
      fair_mixup_eo_manifold: {method: fair_mixup, criterion: eo, space: manifold, strength: [0.5, 5.0], train: {sampling: cells, batch_size: 2000}}
      rnf: {alpha: [0.0005, 0.005, 0.035], train: {epochs: 10}}
      ad: {beta: [1.0, 4.0], train: {schedule: one_cycle, adversary: {reads: softmax, hidden: [16], lr: 0.01}}}
      balanced: {}
      gap_penalty: {criterion: dp, strength: [0.2, 0.5]}
      group_dro: {eta: 0.01}
      thresholds: {criterion: eo}

  # With `exclude: each`, every cell is missing in turn: docs/missing-cells.md.
  adult_missing:
    dataset: adult
    seeds: 10
    development: true
    label: {column: income, values: [low, high]}
    protected: {column: sex}
    exclude: each
    split: {train_per_cell: 1500, test_per_cell: 500, validation_share: 0.2}
    methods: {crm: {}, renata_plus: {}, logit_adjust: {}, erase: {}, complete_only: {}, balanced: {}, ad: {}, groupmixnorm: {}, ceiling: {}}

  fairface_gender_features:
    dataset: fairface_features
    seeds: 10
    development: true
    label: {column: age, cutoff: 40, names: [younger, older]}
    protected: {column: gender}
    exclude: each
    split: {train_per_cell: 1500, test_per_cell: 500, validation_share: 0.2}
    methods: {crm: {}, renata_plus: {}, logit_adjust: {}, erase: {}, complete_only: {}, balanced: {}, ad: {}, groupmixnorm: {}, ceiling: {}}

  fairface_race_features:
    dataset: fairface_features
    seeds: 3
    development: true
    label: {column: age, cutoff: 40, names: [younger, older]}
    protected: {column: race}
    exclude: each
    split: {train_per_cell: 500, test_per_cell: 200, validation_share: 0.2}
    methods: {crm: {}, renata_plus: {}, logit_adjust: {}, erase: {}, complete_only: {}, balanced: {}, ad: {}, groupmixnorm: {}, ceiling: {}}

datasets:
  phantom: {reader: phantom, size: 32, count: 6000}
  osmi: {reader: osmi}
  adult: {reader: adult}
  fairface: {reader: fairface, size: 64}
  fairface_112: {reader: fairface, size: 112}

embed:  # images as a frozen backbone's features: docs/features.md
  fairface_features: {dataset: fairface_112, backbone: vit_small_patch14_dinov2.lvd142m, size: 112}

user_data: {}  # your own tables and image folders: docs/own-data.md

ita:  # measured once per image, in both colour scales; each study applies its own cutoff
  phantom: {kind: fundus}
  fairface: {kind: face, alignment: fairface, compare: {column: race, light: white, dark: black}}

augment:  # the studies that get a GAN, and how its samples are edited into the excluded cell
  phantom: {change: label, hold: true, check: true}
  fairface_gender: {change: label, hold: true, check: true, truncation: 0.7, jitter: 1.0}
  fairface_ita: {change: label, hold: true, check: true, truncation: 0.7, jitter: 1.0}

# Slow runs, named <study>-<run>. Each is a stage of its own, which a GPU or a worker can take.
runs:
  fairface_gender-baseline:      {study: fairface_gender, data: real, method: baseline}
  fairface_gender-ad:            {study: fairface_gender, data: real, method: ad, beta: 0.5}
  fairface_gender-ia:            {study: fairface_gender, data: augmented, method: baseline}
  fairface_gender-renata:        {study: fairface_gender, data: augmented, method: ad, beta: 0.5}
  fairface_gender-renata_filter: {study: fairface_gender, data: augmented, method: ad, beta: 0.5, filtered: true}
  fairface_gender-renata_plus:   {study: fairface_gender, data: augmented, method: renata_plus}
  fairface_gender-groupmixnorm:        {study: fairface_gender, data: real, method: groupmixnorm, alpha: 0.1}
  fairface_gender-groupmixnorm_ia:     {study: fairface_gender, data: augmented, method: groupmixnorm, alpha: 0.1}
  fairface_gender-groupmixnorm_filter: {study: fairface_gender, data: augmented, method: groupmixnorm, alpha: 0.1, filtered: true}
  fairface_gender-ceiling:       {study: fairface_gender, data: real, method: ceiling}
  fairface_gender-relabel:       {study: fairface_gender, data: real, method: relabel}
  fairface_gender-crm:           {study: fairface_gender, data: real, method: crm}
  fairface_gender-logit_adjust:  {study: fairface_gender, data: real, method: logit_adjust}

  fairface_ita-baseline:      {study: fairface_ita, data: real, method: baseline}
  fairface_ita-ad:            {study: fairface_ita, data: real, method: ad, beta: 0.5}
  fairface_ita-ia:            {study: fairface_ita, data: augmented, method: baseline}
  fairface_ita-renata:        {study: fairface_ita, data: augmented, method: ad, beta: 0.5}
  fairface_ita-renata_filter: {study: fairface_ita, data: augmented, method: ad, beta: 0.5, filtered: true}
  fairface_ita-renata_plus:   {study: fairface_ita, data: augmented, method: renata_plus}
  fairface_ita-ceiling:       {study: fairface_ita, data: real, method: ceiling}
  fairface_ita-relabel:       {study: fairface_ita, data: real, method: relabel}
  fairface_ita-crm:           {study: fairface_ita, data: real, method: crm}
  fairface_ita-logit_adjust:  {study: fairface_ita, data: real, method: logit_adjust}

  # renata_plus with one part left out: docs/renata-plus.md.
  fairface_gender-plus_no_synthetic: {study: fairface_gender, data: real, method: renata_plus, ablation: true}
  fairface_gender-plus_no_weights:   {study: fairface_gender, data: augmented, method: renata_plus, weigh: false, ablation: true}
  fairface_gender-plus_no_colour:    {study: fairface_gender, data: augmented, method: renata_plus, recolour: false, ablation: true}
  fairface_gender-plus_no_alignment: {study: fairface_gender, data: augmented, method: renata_plus, align: false, ablation: true}
  fairface_gender-plus_no_threshold: {study: fairface_gender, data: augmented, method: renata_plus, move_threshold: false, ablation: true}

presets:
  survey:  # RENATA's OSMI protocol
    train:
      network: embedding
      equal_priors: false
      numbers: categories
      lr: 0.01
      schedule: plateau
      batch_size: 256
      epochs: 100
      patience: 10
      adversary: {reads: logits, lr: 0.1, pretrain_epochs: 100, burn_in: 50}

  census:  # Fair Mixup's Adult protocol
    train:
      network: mlp
      equal_priors: false
      hidden: [200, 200]
      numbers: shared_deciles
      lr: 0.001
      batch_size: 1000
      sampling: groups
      epochs: 20
      steps_per_epoch: 50
      patience: 5
      adversary: {reads: logits, lr: 0.05, burn_in: 10}

  phantom:
    train:
      network: small_cnn
      optimizer: adamw
      lr: 0.005
      schedule: one_cycle
      epochs: 8
      adversary: {reads: features, hidden: [128, 128, 128], optimizer: adamw, lr: 0.005, burn_in: 4}
    gan:
      total_kimg: 40
      max_channels: 32
      style_width: 64
      spots: 16
      learning_rate: 0.014
      r1_gamma: 0.05
      augment_probability: 0
      mirror: true
      bfloat16: false  # slower than float32 for so small a network
      snapshots: 4

  faces_cpu:
    train:
      network: resnet18.a1_in1k
      optimizer: adamw
      lr: 0.001
      weight_decay: 0.01
      schedule: one_cycle
      epochs: 2
      adversary: {reads: features, hidden: [512, 512, 512], optimizer: adamw, lr: 0.005, burn_in: 1}
    gan: {total_kimg: 192, learning_rate: 0.008, mirror: true, features: vit_small_patch14_dinov2.lvd142m, features_size: 112}

runner:
  quick: [osmi_gender, osmi_age, phantom]  # what plain ./run builds, in this order
