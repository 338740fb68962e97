# The long studies on open data. The keys are those of the root params.yaml.
# Build one by name: `./run adult`, or `dvc repro report@adult` in this folder.

root: ../..  # the folder that holds src/, stages/ and reports/

report:
  # CAI's α
  alphas:
  - 0.5
  - 0.75
  studies:
    adult: {data: Adult census}
    adult_missing: {data: Adult census}
    diabetes_missing: {data: Diabetes-130, label: readmission}
    fairface_gender: {data: FairFace images}
    fairface_ita:
      data: FairFace images
      groups: skin tone
      caveat: it shares its images with a development study
    fairface_gender_features: {data: FairFace features}
    fairface_race_features: {data: FairFace features}

studies:
  fairface_gender:
    dataset: fairface
    preset: faces_cpu
    seeds: 3
    development: true
    label: {column: age, cutoff: 40, names: [younger, older]}
    protected: {column: gender}
    exclude:
    - label: older
      group: female
    split: {train_rows: 6400, validation_share: 0.1, test_per_cell: 500}

  fairface_ita:
    dataset: fairface
    preset: faces_cpu
    seeds: 3
    label: {column: age, cutoff: 40, names: [younger, older]}
    protected: {ita: lab8, quantile: 0.4}
    exclude:
    - label: older
      group: dark
    split: {train_rows: 5600, validation_share: 0.1, test_per_cell: 400}
    transfer:
      race:
        protected: {column: race, values: [black, white]}
        test_per_cell: 200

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
      groupmixnorm:
        alpha:
        - 0.1
        - 0.4
        - 1.0
        placement:
        - every
        - last
        train: {epochs: 5}
      groupmixnorm_long: {method: groupmixnorm, alpha: 0.1}
      zhang: {alpha: [0.01, 0.1, 1.0], train: {schedule: one_cycle}}
      fair_mixup_dp:
        method: fair_mixup
        criterion: dp
        strength:
        - 0.1
        - 0.3
        - 0.7
      fair_mixup_eo:
        method: fair_mixup
        criterion: eo
        strength:
        - 0.5
        - 5.0
        train: {sampling: cells, batch_size: 2000}
      fair_mixup_dp_manifold:
        method: fair_mixup
        criterion: dp
        space: manifold
        strength:
        - 0.1
        - 0.7
      fair_mixup_eo_manifold:
        method: fair_mixup
        criterion: eo
        space: manifold
        strength:
        - 0.5
        - 5.0
        train: {sampling: cells, batch_size: 2000}
      rnf: {alpha: [0.0005, 0.005, 0.035], train: {epochs: 10}}
      ad:
        beta:
        - 1.0
        - 4.0
        train:
          schedule: one_cycle
          adversary: {reads: softmax, hidden: [16], lr: 0.01}
      balanced: {}
      gap_penalty: {criterion: dp, strength: [0.2, 0.5]}
      group_dro: {eta: 0.01}
      thresholds: {criterion: eo}
      boosting: {method: baseline, train: {network: boosting}}
      boosting_balanced: {method: balanced, train: {network: boosting}}

  # With `exclude: each`, every cell is missing in turn: docs/methods.md.
  adult_missing:
    dataset: adult
    seeds: 10
    development: true
    label: {column: income, values: [low, high]}
    protected: {column: sex}
    exclude: each
    split: {train_per_cell: 1500, test_per_cell: 500, validation_share: 0.2}
    methods:
      crm: {}
      renata_plus: {}
      logit_adjust: {}
      erase: {}
      complete_only: {}
      balanced: {}
      ad: {beta: [0.5, 1.0, 2.0]}
      groupmixnorm: {alpha: [0.1, 0.4, 1.0]}
      group_dro: {eta: [0.001, 0.01, 0.1]}
      jtt: {upweight: [2, 10, 50]}
      dfr: {c: [1.0, 0.2, 0.04]}
      boosting: {method: baseline, train: {network: boosting}}
      boosting_balanced: {method: balanced, train: {network: boosting}}
      ceiling: {}
      ceiling_plus: {}

  diabetes_missing:
    dataset: diabetes
    seeds: 3
    development: true
    label: {column: readmitted, values: [not readmitted, readmitted]}
    protected: {column: race, values: [AfricanAmerican, Caucasian]}
    exclude: each
    split: {test_share: 0.3}
    methods:
      crm: {}
      renata_plus: {}
      boosting: {method: baseline, train: {network: boosting}}
      boosting_balanced: {method: balanced, train: {network: boosting}}
      boosting_blind: {method: blind, train: {network: boosting}}
      ceiling: {}
      ceiling_plus: {}

  fairface_gender_features:
    dataset: fairface_features
    seeds: 10
    development: true
    label: {column: age, cutoff: 40, names: [younger, older]}
    protected: {column: gender}
    exclude: each
    split: {train_per_cell: 1500, test_per_cell: 500, validation_share: 0.2}
    methods:
      crm: {}
      renata_plus: {}
      logit_adjust: {}
      erase: {}
      complete_only: {}
      balanced: {}
      ad: {beta: [0.5, 1.0, 2.0]}
      groupmixnorm: {alpha: [0.1, 0.4, 1.0]}
      group_dro: {eta: [0.001, 0.01, 0.1]}
      jtt: {upweight: [2, 10, 50]}
      ceiling: {}
      ceiling_plus: {}

  fairface_race_features:
    dataset: fairface_features
    seeds: 3
    development: true
    label: {column: age, cutoff: 40, names: [younger, older]}
    protected: {column: race}
    exclude: each
    split: {train_per_cell: 500, test_per_cell: 200, validation_share: 0.2}
    methods:
      crm: {}
      renata_plus: {}
      logit_adjust: {}
      erase: {}
      complete_only: {}
      balanced: {}
      ad: {beta: [0.5, 1.0, 2.0]}
      groupmixnorm: {alpha: [0.1, 0.4, 1.0]}
      group_dro: {eta: [0.001, 0.01, 0.1]}
      jtt: {upweight: [2, 10, 50]}
      ceiling: {}
      ceiling_plus: {}

datasets:
  adult: {reader: adult}
  diabetes: {reader: diabetes}
  fairface: {reader: fairface, size: 64}
  fairface_112: {reader: fairface, size: 112}

embed:  # images as a frozen backbone's features: docs/own-data.md
  fairface_features:
    dataset: fairface_112
    backbone: vit_small_patch14_dinov2.lvd142m
    size: 112

ita:
  fairface:
    kind: face
    alignment: fairface
    compare: {column: race, light: white, dark: black}

augment:
  fairface_gender:
    change: label
    hold: true
    check: true
    truncation: 0.7
    jitter: 1.0
  fairface_ita:
    change: label
    hold: true
    check: true
    truncation: 0.7
    jitter: 1.0

# Slow runs, named <study>-<run>. Each is a stage of its own, which a GPU or a worker can take.
runs:
  fairface_gender-baseline:
    study: fairface_gender
    data: real
    method: baseline
  fairface_gender-ad:
    study: fairface_gender
    data: real
    method: ad
    beta: 0.5
  fairface_gender-ia: {study: fairface_gender, data: augmented, method: ia}
  fairface_gender-renata:
    study: fairface_gender
    data: augmented
    method: renata
    beta: 0.5
  fairface_gender-renata_filter:
    study: fairface_gender
    data: augmented
    method: renata_filter
    beta: 0.5
  fairface_gender-graft:
    study: fairface_gender
    data: grafted
    method: graft
  fairface_gender-graft_filter:
    study: fairface_gender
    data: grafted
    method: graft_filter
    beta: 0.5
  fairface_gender-renata_plus:
    study: fairface_gender
    data: augmented
    method: renata_plus
  fairface_gender-groupmixnorm:
    study: fairface_gender
    data: real
    method: groupmixnorm
    alpha: 0.1
  fairface_gender-groupmixnorm_ia:
    study: fairface_gender
    data: augmented
    method: groupmixnorm
    alpha: 0.1
  fairface_gender-groupmixnorm_filter:
    study: fairface_gender
    data: augmented
    method: groupmixnorm
    alpha: 0.1
    filtered: true
  fairface_gender-ceiling:
    study: fairface_gender
    data: real
    method: ceiling
  fairface_gender-ceiling_plus:
    study: fairface_gender
    data: real
    method: ceiling_plus
  fairface_gender-jtt:
    study: fairface_gender
    data: real
    method: jtt
    first_epochs: 1
  fairface_gender-dfr: {study: fairface_gender, data: real, method: dfr}
  fairface_gender-relabel:
    study: fairface_gender
    data: real
    method: relabel
  fairface_gender-crm: {study: fairface_gender, data: real, method: crm}
  fairface_gender-logit_adjust:
    study: fairface_gender
    data: real
    method: logit_adjust

  fairface_ita-baseline: {study: fairface_ita, data: real, method: baseline}
  fairface_ita-ad: {study: fairface_ita, data: real, method: ad, beta: 0.5}
  fairface_ita-ia: {study: fairface_ita, data: augmented, method: ia}
  fairface_ita-renata:
    study: fairface_ita
    data: augmented
    method: renata
    beta: 0.5
  fairface_ita-renata_filter:
    study: fairface_ita
    data: augmented
    method: renata_filter
    beta: 0.5
  fairface_ita-graft: {study: fairface_ita, data: grafted, method: graft}
  fairface_ita-graft_filter:
    study: fairface_ita
    data: grafted
    method: graft_filter
    beta: 0.5
  fairface_ita-renata_plus:
    study: fairface_ita
    data: augmented
    method: renata_plus
  fairface_ita-ceiling: {study: fairface_ita, data: real, method: ceiling}
  fairface_ita-ceiling_plus:
    study: fairface_ita
    data: real
    method: ceiling_plus
  fairface_ita-relabel: {study: fairface_ita, data: real, method: relabel}
  fairface_ita-crm: {study: fairface_ita, data: real, method: crm}
  fairface_ita-logit_adjust:
    study: fairface_ita
    data: real
    method: logit_adjust

  # renata_plus with one part left out: docs/methods.md.
  fairface_gender-plus_no_synthetic:
    study: fairface_gender
    data: real
    method: renata_plus
    ablation: true
  fairface_gender-plus_no_weights:
    study: fairface_gender
    data: augmented
    method: renata_plus
    weigh: false
    ablation: true
  fairface_gender-plus_no_colour:
    study: fairface_gender
    data: augmented
    method: renata_plus
    recolour: false
    ablation: true
  fairface_gender-plus_no_alignment:
    study: fairface_gender
    data: augmented
    method: renata_plus
    align: false
    ablation: true
  fairface_gender-plus_no_threshold:
    study: fairface_gender
    data: augmented
    method: renata_plus
    move_threshold: false
    ablation: true

presets:
  census:  # Fair Mixup's Adult protocol
    train:
      network: mlp
      equal_priors: false
      hidden:
      - 200
      - 200
      numbers: shared_deciles
      lr: 0.001
      batch_size: 1000
      sampling: groups
      epochs: 20
      steps_per_epoch: 50
      patience: 5
      adversary: {reads: logits, lr: 0.05, burn_in: 10}

  faces_cpu:
    train:
      network: resnet18.a1_in1k
      optimizer: adamw
      lr: 0.001
      weight_decay: 0.01
      schedule: one_cycle
      epochs: 2
      adversary:
        reads: features
        hidden:
        - 512
        - 512
        - 512
        optimizer: adamw
        lr: 0.005
        burn_in: 1
    gan:
      total_kimg: 192
      learning_rate: 0.008
      mirror: true
      features: vit_small_patch14_dinov2.lvd142m
      features_size: 112
