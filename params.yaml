# Change a value, run `dvc repro`, and only what depends on it is recomputed.
# docs/studies.md lists every key.

root: .  # the folder that holds src/, stages/ and reports/

report:
  alphas: [0.5, 0.75]  # CAI's α: the weight of the gap against accuracy

datasets:
  phantom: {reader: phantom, size: 32, count: 6000}
  osmi: {reader: osmi}
  adult: {reader: adult}
  fairface: {reader: fairface, size: 64}

user_data: {}  # your own tables and image folders: docs/own-data.md

ita:  # measured once per image, in both colour scales; each study applies its own cutoff
  phantom: {kind: fundus}
  fairface: {kind: face, alignment: fairface, compare: {column: race, light: white, dark: black}}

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

  phantom:
    dataset: phantom
    preset: phantom
    seeds: 3
    development: true
    label: {column: lesions, cutoff: 1, names: [healthy, diseased]}
    protected: {ita: cielab, quantile: 0.5}
    exclude: [{label: diseased, group: dark}]
    split: {train_rows: 2000, test_per_cell: 300}

  adult:
    dataset: adult
    preset: census
    seeds: 10
    selection: {rule: tradeoff, gap: dpd}
    label: {column: income, values: [low, high]}
    protected: {column: sex}
    exclude: []
    split: {test_share: 0.2, validation_share: 0.25, splits: 10}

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

augment:  # the studies that get a GAN, and how its samples are edited into the excluded cell
  phantom: {change: label, hold: true, check: true}
  fairface_gender: {change: label, hold: true, check: true, truncation: 0.7, jitter: 1.0}
  fairface_ita: {change: label, hold: true, check: true, truncation: 0.7, jitter: 1.0}

# One line per training, named <study>-<run>. A list is a sweep, settled on validation data.
runs:
  osmi_gender-baseline:    {study: osmi_gender, data: real, method: baseline}
  osmi_gender-cat:         {study: osmi_gender, data: real, method: baseline, train: {network: concat}}
  osmi_gender-noise:       {study: osmi_gender, data: real, method: noise, sigma: 1.0}
  osmi_gender-freeze_addp: {study: osmi_gender, data: real, method: ad, beta: 1.0, sees_label: false, take_turns: true}
  osmi_gender-cat_addp:    {study: osmi_gender, data: real, method: ad, beta: 1.0, sees_label: false, train: {network: concat}}
  osmi_gender-addp:        {study: osmi_gender, data: real, method: ad, beta: 1.0, sees_label: false}
  osmi_gender-ad:          {study: osmi_gender, data: real, method: ad, beta: 1.0}
  osmi_gender-blind:       {study: osmi_gender, data: real, method: blind}
  osmi_gender-groupmixnorm: {study: osmi_gender, data: real, method: groupmixnorm, alpha: 0.1}

  osmi_age-baseline:    {study: osmi_age, data: real, method: baseline}
  osmi_age-cat:         {study: osmi_age, data: real, method: baseline, train: {network: concat}}
  osmi_age-noise:       {study: osmi_age, data: real, method: noise, sigma: 1.0}
  osmi_age-freeze_addp: {study: osmi_age, data: real, method: ad, beta: 1.0, sees_label: false, take_turns: true}
  osmi_age-cat_addp:    {study: osmi_age, data: real, method: ad, beta: 1.0, sees_label: false, train: {network: concat}}
  osmi_age-addp:        {study: osmi_age, data: real, method: ad, beta: 1.0, sees_label: false}
  osmi_age-ad:          {study: osmi_age, data: real, method: ad, beta: 1.0}
  osmi_age-blind:       {study: osmi_age, data: real, method: blind}
  osmi_age-groupmixnorm: {study: osmi_age, data: real, method: groupmixnorm, alpha: 0.1}

  phantom-baseline:      {study: phantom, data: real, method: baseline}
  phantom-ad:            {study: phantom, data: real, method: ad, beta: [0.1, 0.5]}
  phantom-ia:            {study: phantom, data: augmented, method: baseline}
  phantom-renata:        {study: phantom, data: augmented, method: ad, beta: [0.1, 0.5]}
  phantom-renata_filter: {study: phantom, data: augmented, method: ad, beta: [0.1, 0.5], filtered: true}
  phantom-renata_plus:   {study: phantom, data: augmented, method: renata_plus}
  phantom-groupmixnorm:  {study: phantom, data: real, method: groupmixnorm, alpha: 0.1}
  phantom-ceiling:       {study: phantom, data: real, method: ceiling}

  # Strengths are listed weakest first. docs/methods.md gives the reason for each `train` override.
  adult-baseline:               {study: adult, data: real, method: baseline}
  adult-groupmixnorm:           {study: adult, data: real, method: groupmixnorm, alpha: [0.1, 0.4, 1.0], placement: [every, last], train: {epochs: 5}}
  adult-groupmixnorm_long:      {study: adult, data: real, method: groupmixnorm, alpha: 0.1}
  adult-zhang:                  {study: adult, data: real, method: zhang, alpha: [0.01, 0.1, 1.0], train: {schedule: one_cycle}}
  adult-fair_mixup_dp:          {study: adult, data: real, method: fair_mixup, criterion: dp, strength: [0.1, 0.3, 0.7]}
  adult-fair_mixup_eo:          {study: adult, data: real, method: fair_mixup, criterion: eo, strength: [0.5, 5.0], train: {sampling: cells, batch_size: 2000}}
  adult-fair_mixup_dp_manifold: {study: adult, data: real, method: fair_mixup, criterion: dp, space: manifold, strength: [0.1, 0.7]}
  adult-fair_mixup_eo_manifold: {study: adult, data: real, method: fair_mixup, criterion: eo, space: manifold, strength: [0.5, 5.0], train: {sampling: cells, batch_size: 2000}}
  adult-rnf:                    {study: adult, data: real, method: rnf, alpha: [0.0005, 0.005, 0.035], train: {epochs: 10}}
  adult-ad:                     {study: adult, data: real, method: ad, beta: [1.0, 4.0], train: {schedule: one_cycle, adversary: {reads: softmax, hidden: [16], lr: 0.01}}}
  adult-balanced:               {study: adult, data: real, method: balanced}
  adult-gap_penalty:            {study: adult, data: real, method: gap_penalty, criterion: dp, strength: [0.2, 0.5]}
  adult-group_dro:              {study: adult, data: real, method: group_dro, eta: 0.01}
  adult-thresholds:             {study: adult, data: real, method: thresholds, criterion: eo}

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

  fairface_ita-baseline:      {study: fairface_ita, data: real, method: baseline}
  fairface_ita-ad:            {study: fairface_ita, data: real, method: ad, beta: 0.5}
  fairface_ita-ia:            {study: fairface_ita, data: augmented, method: baseline}
  fairface_ita-renata:        {study: fairface_ita, data: augmented, method: ad, beta: 0.5}
  fairface_ita-renata_filter: {study: fairface_ita, data: augmented, method: ad, beta: 0.5, filtered: true}
  fairface_ita-renata_plus:   {study: fairface_ita, data: augmented, method: renata_plus}
  fairface_ita-ceiling:       {study: fairface_ita, data: real, method: ceiling}

  # renata_plus with one part left out: docs/renata-plus.md.
  phantom-plus_no_synthetic: {study: phantom, data: real, method: renata_plus}
  phantom-plus_no_weights:   {study: phantom, data: augmented, method: renata_plus, weigh: false}
  phantom-plus_no_colour:    {study: phantom, data: augmented, method: renata_plus, recolour: false}
  phantom-plus_no_threshold: {study: phantom, data: augmented, method: renata_plus, move_threshold: false}
  fairface_gender-plus_no_synthetic: {study: fairface_gender, data: real, method: renata_plus}
  fairface_gender-plus_no_weights:   {study: fairface_gender, data: augmented, method: renata_plus, weigh: false}
  fairface_gender-plus_no_colour:    {study: fairface_gender, data: augmented, method: renata_plus, recolour: false}
  fairface_gender-plus_no_threshold: {study: fairface_gender, data: augmented, method: renata_plus, move_threshold: false}

presets:
  survey:  # RENATA's OSMI protocol
    train:
      network: embedding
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
    gan: {total_kimg: 192, learning_rate: 0.008, mirror: true}

runner:
  quick: [osmi_gender, osmi_age, phantom]  # what plain ./run builds, in this order
  # Rough minutes on 2 cores, for ./run's estimate.
  minutes: {osmi_gender: 2, osmi_age: 2, phantom: 9, adult: 40, fairface_gender: 70, fairface_ita: 70}
