# The papers' own image studies, whose data needs a licence or a login. The keys are those of the
# root params.yaml. docs/studies.md gives the source of each value.

root: ../..  # the folder that holds src/, stages/ and reports/

report:
  # CAI's α
  alphas:
  - 0.5
  - 0.75
  studies:
    eyepacs: {data: EyePACS images, label: retinopathy, groups: pigment}
    celeba_gender: {data: CelebA at paper size, label: age, groups: gender}
    celeba_ita: {data: CelebA at paper size, label: age, groups: skin tone}
    celeba_wavy: {data: CelebA at paper size, label: wavy hair, groups: gender}
    celeba_gender_cpu: {data: CelebA images, label: age, groups: gender}
    celeba_ita_cpu:
      data: CelebA images
      label: age
      groups: skin tone
      caveat: its edits were set after a first run
    celeba_wavy_cpu: {data: CelebA images, label: wavy hair, groups: gender}
    aptos_cpu:
      data: APTOS images
      label: retinopathy
      groups: pigment
      caveat: its results were known when renata_plus was revised
    aptos_pigment:
      data: APTOS at 224 px
      label: retinopathy
      groups: pigment
      caveat: it shares its images with another study
    celeba_gender_features: {data: CelebA features, label: age, groups: gender}
    celeba_blond_features:
      data: CelebA features
      label: blond hair
      groups: gender
      caveat: early trials touched its data
    ham_age_features:
      data: HAM10000 features
      label: malignancy
      caveat: early trials touched its data
    ham_diagnosis_features:
      data: HAM10000 features
      label: diagnosis
      caveat: early trials touched its data
    waterbirds_features:
      data: Waterbirds, DINOv2 features
      caveat: touched by early trials; renata_plus, dfr train on validation
    waterbirds_resnet_features:
      data: Waterbirds, ResNet-50 features
      caveat: touched by early trials; renata_plus, dfr train on validation
    fitzpatrick_features:
      data: Fitzpatrick17k features
      label: malignancy
      groups: skin type
      caveat: early trials touched its data
    fitzpatrick_ita_features:
      data: Fitzpatrick17k features
      label: malignancy
      groups: skin tone
      caveat: early trials touched its data

datasets:
  # For RENATA's Table 4, add `own_labels: {file: clinician.csv}`, and the `transfer` below.
  eyepacs: {reader: eyepacs, size: 256}
  celeba: {reader: celeba, size: 128}
  celeba_64: {reader: celeba, size: 64}
  celeba_112: {reader: celeba, size: 112}
  aptos: {reader: aptos, size: 64}
  aptos_224: {reader: aptos, size: 224}
  ham10000: {reader: ham10000, size: 140}
  waterbirds: {reader: waterbirds, size: 224}
  fitzpatrick: {reader: fitzpatrick, size: 224}

embed:
  celeba_features:
    dataset: celeba_112
    backbone: vit_small_patch14_dinov2.lvd142m
    size: 112
  ham_features:
    dataset: ham10000
    backbone: vit_small_patch14_dinov2.lvd142m
    size: 140
  waterbirds_features:
    dataset: waterbirds
    backbone: vit_small_patch14_dinov2.lvd142m
    size: 224
  waterbirds_resnet_features:
    dataset: waterbirds
    backbone: resnet50.tv_in1k
    size: 224
  fitzpatrick_features:
    dataset: fitzpatrick
    backbone: vit_small_patch14_dinov2.lvd142m
    size: 224

ita:
  eyepacs: {kind: fundus}
  celeba:
    kind: face
    alignment: celeba
    compare: {column: Pale_Skin, light: 1, dark: 0}
  celeba_64:
    kind: face
    alignment: celeba
    compare: {column: Pale_Skin, light: 1, dark: 0}
  aptos: {kind: fundus}
  aptos_224: {kind: fundus}
  fitzpatrick:
    kind: patch
    compare: {column: skin_type, light: 1-2, dark: 5-6}

studies:
  # Paper size, for a GPU. `shrink` keeps the paper's proportions where a cell has too few rows.
  eyepacs:
    dataset: eyepacs
    preset: paper
    seeds: 3
    paper_tables:
    - 3
    label: {column: grade, cutoff: 2, names: [non-referable, referable]}
    protected: {ita: lab8, cutoff: 19}
    exclude:
    - label: referable
      group: dark
    split:
      train_rows: 20692
      shrink: true
      validation_share: 0.1
      test_per_cell: 600
    # With your own labels, and `paper_tables: [3, 4]`:
    # transfer:
    #   race: {protected: {column: race, values: [black, white]}, test_per_cell: 100}

  celeba_gender:
    dataset: celeba
    preset: paper
    seeds: 3
    paper_tables:
    - 5
    label: {column: Young, positive: [0], names: [younger, older]}
    protected: {column: Male, positive: [1], names: [female, male]}
    exclude:
    - label: older
      group: female
    split:
      train_rows: 48000
      shrink: true
      validation_share: 0.1
      test_per_cell: 1000
      balance_on:
      - ita: lab8
        cutoff: 28
  celeba_ita:
    dataset: celeba
    preset: paper
    seeds: 3
    paper_tables:
    - 6
    label: {column: Young, positive: [0], names: [younger, older]}
    protected: {ita: lab8, cutoff: 28}
    exclude:
    - label: older
      group: dark
    split:
      train_rows: 48000
      shrink: true
      validation_share: 0.1
      test_per_cell: 1000
      balance_on:
      - column: Male
        positive:
        - 1
        names:
        - female
        - male
  celeba_wavy:
    dataset: celeba
    preset: paper_mixup
    seeds: 3
    selection: {rule: tradeoff, gap: dpd}
    label: {column: Wavy_Hair, positive: [1], names: [not wavy, wavy]}
    protected: {column: Male, positive: [1], names: [female, male]}
    exclude: []
    split: {test_share: 0.1, validation_share: 0.11}

  # CPU size. A quarter of CelebA is enough for these.
  celeba_gender_cpu:
    dataset: celeba_64
    preset: faces_cpu
    development: true  # its results led to renata_plus's threshold for the worst cell
    seeds: 3
    paper_tables:
    - 5
    label: {column: Young, positive: [0], names: [younger, older]}
    protected: {column: Male, positive: [1], names: [female, male]}
    exclude:
    - label: older
      group: female
    split:
      train_rows: 10000
      validation_share: 0.1
      test_per_cell: 250
      balance_on:
      - ita: lab8
        cutoff: 28
  celeba_ita_cpu:
    dataset: celeba_64
    preset: faces_cpu
    seeds: 3
    paper_tables:
    - 6
    label: {column: Young, positive: [0], names: [younger, older]}
    protected: {ita: lab8, cutoff: 28}
    exclude:
    - label: older
      group: dark
    split:
      train_rows: 7200
      validation_share: 0.1
      test_per_cell: 250
      balance_on:
      - column: Male
        positive:
        - 1
        names:
        - female
        - male
  celeba_wavy_cpu:
    dataset: celeba_64
    preset: mixup_cpu
    development: true  # its weak runs were added after a look at its results
    seeds: 3
    selection: {rule: tradeoff, gap: dpd}
    label: {column: Wavy_Hair, positive: [1], names: [not wavy, wavy]}
    protected: {column: Male, positive: [1], names: [female, male]}
    exclude: []
    split: {test_share: 0.1, validation_share: 0.05}

  aptos_cpu:
    dataset: aptos
    preset: fundi_cpu
    seeds: 3
    label: {column: grade, cutoff: 2, names: [non-referable, referable]}
    protected: {ita: lab8, quantile: 0.5}  # EyePACS's cutoff doesn't carry to other cameras
    exclude:
    - label: referable
      group: dark
    split:
      train_rows: 800
      shrink: true
      validation_share: 0.1
      test_per_cell: 150

  # The paper's other direction: diseased eyes are given pigment, and keep their lesions.
  aptos_pigment:
    dataset: aptos_224
    preset: fundi_224_cpu
    seeds: 3
    label: {column: grade, cutoff: 2, names: [non-referable, referable]}
    protected: {ita: lab8, quantile: 0.5}
    exclude:
    - label: referable
      group: dark
    split:
      train_rows: 800
      shrink: true
      validation_share: 0.1
      test_per_cell: 150

  # On frozen features, with every cell missing in turn: docs/methods.md.
  celeba_gender_features:
    dataset: celeba_features
    seeds: 10
    development: true
    label: {column: Young, positive: [0], names: [younger, older]}
    protected: {column: Male, positive: [1], names: [female, male]}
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

  celeba_blond_features:
    dataset: celeba_features
    seeds: 10
    label: {column: Blond_Hair, positive: [1], names: [not blond, blond]}
    protected: {column: Male, positive: [1], names: [female, male]}
    exclude: each
    split: {train_per_cell: 1500, test_per_cell: auto, validation_share: 0.2}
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

  ham_age_features:
    dataset: ham_features
    seeds: 10
    label: {column: malignant, positive: [1], names: [benign, malignant]}
    protected: {column: age, cutoff: 60, names: [under 60, 60 or over]}
    exclude: each
    split: {train_per_cell: 1500, test_per_cell: 250, validation_share: 0.2}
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

  ham_diagnosis_features:
    dataset: ham_features
    seeds: 3
    label: {column: dx, values: [nv, mel, bkl, bcc]}
    protected: {column: sex, values: [female, male]}
    exclude: each
    split: {train_per_cell: 1500, test_per_cell: 80, validation_share: 0.2}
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
      ceiling: {}
      ceiling_plus: {}

  # Outside benchmarks. Every method that has a strength gets three of them to choose from.
  # Waterbirds follows the CRM paper: the official split, without each cell in turn.
  waterbirds_features:
    dataset: waterbirds_features
    seeds: 3
    label: {column: bird, values: [landbird, waterbird]}
    protected: {column: background}
    exclude: each
    split: {column: split}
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
      ceiling: {}
      ceiling_plus: {}

  waterbirds_resnet_features:
    dataset: waterbirds_resnet_features
    seeds: 3
    label: {column: bird, values: [landbird, waterbird]}
    protected: {column: background}
    exclude: each
    split: {column: split}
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
      ceiling: {}
      ceiling_plus: {}

  # These test sizes fit the whole set, which has only 208 malignant pictures of types 5 and 6.
  fitzpatrick_features:
    dataset: fitzpatrick_features
    seeds: 3
    label: {column: malignant, positive: [1], names: [not malignant, malignant]}
    protected: {column: skin_type}
    exclude: each
    split: {train_per_cell: 1500, test_per_cell: 80, validation_share: 0.2}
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
      ceiling: {}
      ceiling_plus: {}

  # The test of RENATA's Table 4, on public labels: trained by ITA, and tested by skin type.
  fitzpatrick_ita_features:
    dataset: fitzpatrick_features
    seeds: 3
    label: {column: malignant, positive: [1], names: [not malignant, malignant]}
    protected: {ita: lab8, quantile: 0.4}
    exclude:
    - label: malignant
      group: dark
    split:
      train_per_cell: 1500
      test_per_cell: 150
      validation_share: 0.2
      splits: 3
    transfer:
      skin_type:
        protected: {column: skin_type, values: [5-6, 1-2]}
        test_per_cell: 100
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
      ceiling: {}
      ceiling_plus: {}

augment:
  eyepacs: {change: label}
  celeba_gender: {change: label}
  celeba_ita: {change: group}  # light to dark, as in the paper's Figure 4(b)
  # The paper's edit too. `truncation` and `jitter` make up for a short GAN training, as on FairFace.
  celeba_gender_cpu: {change: label, truncation: 0.7, jitter: 1.0}
  # Dark faces are rare near the mean style, so this one has no truncation and goes further.
  celeba_ita_cpu: {change: group, softmax: 0.99, jitter: 1.0}
  aptos_cpu: {change: label}
  aptos_pigment: {change: group, jitter: 1.0}

runs:
  eyepacs-baseline: {study: eyepacs, data: real, method: baseline}
  eyepacs-ad: {study: eyepacs, data: real, method: ad, beta: [0.5, 1.0]}
  eyepacs-ia: {study: eyepacs, data: augmented, method: ia}
  eyepacs-renata:
    study: eyepacs
    data: augmented
    method: renata
    beta:
    - 0.5
    - 1.0
  eyepacs-renata_filter:
    study: eyepacs
    data: augmented
    method: renata_filter
    beta:
    - 0.5
    - 1.0
  eyepacs-graft: {study: eyepacs, data: grafted, method: graft}
  eyepacs-graft_filter:
    study: eyepacs
    data: grafted
    method: graft_filter
    beta:
    - 0.5
    - 1.0
  eyepacs-renata_plus: {study: eyepacs, data: augmented, method: renata_plus}
  eyepacs-ceiling: {study: eyepacs, data: real, method: ceiling}
  eyepacs-relabel: {study: eyepacs, data: real, method: relabel}
  eyepacs-crm: {study: eyepacs, data: real, method: crm}
  eyepacs-logit_adjust: {study: eyepacs, data: real, method: logit_adjust}

  celeba_gender-baseline: {study: celeba_gender, data: real, method: baseline}
  celeba_gender-ad:
    study: celeba_gender
    data: real
    method: ad
    beta:
    - 0.5
    - 1.0
  celeba_gender-ia: {study: celeba_gender, data: augmented, method: ia}
  celeba_gender-renata:
    study: celeba_gender
    data: augmented
    method: renata
    beta:
    - 0.5
    - 1.0
  celeba_gender-renata_filter:
    study: celeba_gender
    data: augmented
    method: renata_filter
    beta:
    - 0.5
    - 1.0
  celeba_gender-graft: {study: celeba_gender, data: grafted, method: graft}
  celeba_gender-graft_filter:
    study: celeba_gender
    data: grafted
    method: graft_filter
    beta:
    - 0.5
    - 1.0
  celeba_gender-renata_plus:
    study: celeba_gender
    data: augmented
    method: renata_plus
  celeba_gender-ceiling: {study: celeba_gender, data: real, method: ceiling}
  celeba_gender-relabel: {study: celeba_gender, data: real, method: relabel}
  celeba_gender-crm: {study: celeba_gender, data: real, method: crm}
  celeba_gender-logit_adjust:
    study: celeba_gender
    data: real
    method: logit_adjust

  celeba_ita-baseline: {study: celeba_ita, data: real, method: baseline}
  celeba_ita-ad: {study: celeba_ita, data: real, method: ad, beta: [0.5, 1.0]}
  celeba_ita-ia: {study: celeba_ita, data: augmented, method: ia}
  celeba_ita-renata:
    study: celeba_ita
    data: augmented
    method: renata
    beta:
    - 0.5
    - 1.0
  celeba_ita-renata_filter:
    study: celeba_ita
    data: augmented
    method: renata_filter
    beta:
    - 0.5
    - 1.0
  celeba_ita-graft: {study: celeba_ita, data: grafted, method: graft}
  celeba_ita-graft_filter:
    study: celeba_ita
    data: grafted
    method: graft_filter
    beta:
    - 0.5
    - 1.0
  celeba_ita-renata_plus:
    study: celeba_ita
    data: augmented
    method: renata_plus
  celeba_ita-ceiling: {study: celeba_ita, data: real, method: ceiling}
  celeba_ita-relabel:
    study: celeba_ita
    data: real
    method: relabel
    change: group
  celeba_ita-crm: {study: celeba_ita, data: real, method: crm}
  celeba_ita-logit_adjust:
    study: celeba_ita
    data: real
    method: logit_adjust

  celeba_wavy-baseline: {study: celeba_wavy, data: real, method: baseline}
  celeba_wavy-groupmixnorm:
    study: celeba_wavy
    data: real
    method: groupmixnorm
    alpha: 0.1
    placement:
    - dense
  celeba_wavy-fair_mixup_dp_manifold:
    study: celeba_wavy
    data: real
    method: fair_mixup
    criterion: dp
    space: manifold
    strength:
    - 25
    - 50
  celeba_wavy-fair_mixup_eo_manifold:
    study: celeba_wavy
    data: real
    method: fair_mixup
    criterion: eo
    space: manifold
    strength:
    - 1
    - 10
    - 50
    train: {sampling: cells}
  celeba_wavy-rnf:
    study: celeba_wavy
    data: real
    method: rnf
    alpha:
    - 0.1
    - 0.5
    - 1
    - 5
    - 10
  celeba_gender_cpu-baseline:
    study: celeba_gender_cpu
    data: real
    method: baseline
  celeba_gender_cpu-ad:
    study: celeba_gender_cpu
    data: real
    method: ad
    beta: 0.5
  celeba_gender_cpu-ia: {study: celeba_gender_cpu, data: augmented, method: ia}
  celeba_gender_cpu-renata:
    study: celeba_gender_cpu
    data: augmented
    method: renata
    beta: 0.5
  celeba_gender_cpu-renata_filter:
    study: celeba_gender_cpu
    data: augmented
    method: renata_filter
    beta: 0.5
  celeba_gender_cpu-graft:
    study: celeba_gender_cpu
    data: grafted
    method: graft
  celeba_gender_cpu-graft_filter:
    study: celeba_gender_cpu
    data: grafted
    method: graft_filter
    beta: 0.5
  celeba_gender_cpu-groupmixnorm_graft:
    study: celeba_gender_cpu
    data: grafted
    method: groupmixnorm
    alpha: 0.1
  celeba_gender_cpu-graft_reversed:
    study: celeba_gender_cpu
    data: reversed
    method: baseline
  celeba_gender_cpu-renata_plus:
    study: celeba_gender_cpu
    data: augmented
    method: renata_plus
  celeba_gender_cpu-ceiling:
    study: celeba_gender_cpu
    data: real
    method: ceiling
  celeba_gender_cpu-ceiling_plus:
    study: celeba_gender_cpu
    data: real
    method: ceiling_plus
  celeba_gender_cpu-jtt:
    study: celeba_gender_cpu
    data: real
    method: jtt
    first_epochs: 1
  celeba_gender_cpu-dfr: {study: celeba_gender_cpu, data: real, method: dfr}
  celeba_gender_cpu-relabel:
    study: celeba_gender_cpu
    data: real
    method: relabel
  celeba_gender_cpu-crm: {study: celeba_gender_cpu, data: real, method: crm}
  celeba_gender_cpu-logit_adjust:
    study: celeba_gender_cpu
    data: real
    method: logit_adjust
  celeba_gender_cpu-groupmixnorm:
    study: celeba_gender_cpu
    data: real
    method: groupmixnorm
    alpha: 0.1
  celeba_gender_cpu-groupmixnorm_ia:
    study: celeba_gender_cpu
    data: augmented
    method: groupmixnorm
    alpha: 0.1
  celeba_gender_cpu-groupmixnorm_filter:
    study: celeba_gender_cpu
    data: augmented
    method: groupmixnorm
    alpha: 0.1
    filtered: true

  celeba_ita_cpu-baseline:
    study: celeba_ita_cpu
    data: real
    method: baseline
  celeba_ita_cpu-ad: {study: celeba_ita_cpu, data: real, method: ad, beta: 0.5}
  celeba_ita_cpu-ia: {study: celeba_ita_cpu, data: augmented, method: ia}
  celeba_ita_cpu-renata:
    study: celeba_ita_cpu
    data: augmented
    method: renata
    beta: 0.5
  celeba_ita_cpu-renata_filter:
    study: celeba_ita_cpu
    data: augmented
    method: renata_filter
    beta: 0.5
  celeba_ita_cpu-graft: {study: celeba_ita_cpu, data: grafted, method: graft}
  celeba_ita_cpu-graft_filter:
    study: celeba_ita_cpu
    data: grafted
    method: graft_filter
    beta: 0.5
  celeba_ita_cpu-renata_plus:
    study: celeba_ita_cpu
    data: augmented
    method: renata_plus
  celeba_ita_cpu-ceiling: {study: celeba_ita_cpu, data: real, method: ceiling}
  celeba_ita_cpu-ceiling_plus:
    study: celeba_ita_cpu
    data: real
    method: ceiling_plus
  celeba_ita_cpu-relabel:
    study: celeba_ita_cpu
    data: real
    method: relabel
    change: group
  celeba_ita_cpu-crm: {study: celeba_ita_cpu, data: real, method: crm}
  celeba_ita_cpu-logit_adjust:
    study: celeba_ita_cpu
    data: real
    method: logit_adjust

  celeba_wavy_cpu-baseline:
    study: celeba_wavy_cpu
    data: real
    method: baseline
  celeba_wavy_cpu-groupmixnorm:
    study: celeba_wavy_cpu
    data: real
    method: groupmixnorm
    alpha: 0.1
    placement:
    - dense
  celeba_wavy_cpu-fair_mixup_dp_manifold:
    study: celeba_wavy_cpu
    data: real
    method: fair_mixup
    criterion: dp
    space: manifold
    strength:
    - 25
    - 50
  celeba_wavy_cpu-fair_mixup_eo_manifold:
    study: celeba_wavy_cpu
    data: real
    method: fair_mixup
    criterion: eo
    space: manifold
    strength:
    - 1
    - 10
    - 50
    train: {sampling: cells}
  celeba_wavy_cpu-rnf:
    study: celeba_wavy_cpu
    data: real
    method: rnf
    alpha:
    - 0.1
    - 0.5
    - 1
    - 5
    - 10
  celeba_wavy_cpu-fair_mixup_dp_weak:
    # Not in the paper: at its strengths, these three `_weak` rivals learn little or nothing here.
    study: celeba_wavy_cpu
    data: real
    method: fair_mixup
    criterion: dp
    space: manifold
    strength:
    - 0.1
    - 0.3
  celeba_wavy_cpu-fair_mixup_eo_weak:
    study: celeba_wavy_cpu
    data: real
    method: fair_mixup
    criterion: eo
    space: manifold
    strength:
    - 0.1
    - 0.3
    train: {sampling: cells}
  celeba_wavy_cpu-rnf_weak:
    study: celeba_wavy_cpu
    data: real
    method: rnf
    alpha:
    - 0.0001
    - 0.0005
  aptos_cpu-baseline: {study: aptos_cpu, data: real, method: baseline}
  aptos_cpu-ad: {study: aptos_cpu, data: real, method: ad, beta: 0.5}
  aptos_cpu-ia: {study: aptos_cpu, data: augmented, method: ia}
  aptos_cpu-renata:
    study: aptos_cpu
    data: augmented
    method: renata
    beta: 0.5
  aptos_cpu-renata_filter:
    study: aptos_cpu
    data: augmented
    method: renata_filter
    beta: 0.5
  aptos_cpu-graft: {study: aptos_cpu, data: grafted, method: graft}
  aptos_cpu-graft_filter:
    study: aptos_cpu
    data: grafted
    method: graft_filter
    beta: 0.5
  aptos_cpu-renata_plus:
    study: aptos_cpu
    data: augmented
    method: renata_plus
  aptos_cpu-ceiling: {study: aptos_cpu, data: real, method: ceiling}
  aptos_cpu-ceiling_plus: {study: aptos_cpu, data: real, method: ceiling_plus}
  aptos_cpu-relabel: {study: aptos_cpu, data: real, method: relabel}
  aptos_cpu-crm: {study: aptos_cpu, data: real, method: crm}
  aptos_cpu-logit_adjust: {study: aptos_cpu, data: real, method: logit_adjust}

  aptos_pigment-baseline: {study: aptos_pigment, data: real, method: baseline}
  aptos_pigment-graft: {study: aptos_pigment, data: grafted, method: graft}
  aptos_pigment-relabel:
    study: aptos_pigment
    data: real
    method: relabel
    change: group

presets:
  paper:  # RENATA's protocol for images
    train:
      network: resnet50.tv_in1k
      equal_priors: false
      image_size: 224
      flip: false
      optimizer: sgd
      lr: 0.001
      batch_size: 64
      epochs: 100
      patience: 5
      adversary:
        reads: features
        hidden:
        - 512
        - 512
        - 512
        - 512
        optimizer: adamw
        lr: 0.005
    gan:  # at the packed size: 128 px for CelebA and 256 px for EyePACS
      channels: 64
      max_channels: 512
      layers_per_scale: 2
      style_width: 512
      total_kimg: 5000
      batch: 32
      learning_rate: 0.0025
      snapshots: 25
      features: vit_small_patch14_dinov2.lvd142m
      features_size: 224

  paper_mixup:  # Fair Mixup's CelebA protocol, for GroupMixNorm's Figure 4
    train:
      network: resnet18.a1_in1k
      equal_priors: false
      hidden:
      - 512
      image_size: 224
      lr: 0.001
      batch_size: 128
      sampling: groups
      epochs: 10
      patience: 3

  faces_cpu:
    train:
      network: resnet18.a1_in1k
      optimizer: adamw
      lr: 0.001
      weight_decay: 0.01
      schedule: one_cycle
      epochs: 2
      steps_per_epoch: 150  # the same for every run, with synthetic rows or without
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
      total_kimg: 150
      learning_rate: 0.008
      mirror: true
      features: vit_small_patch14_dinov2.lvd142m
      features_size: 112

  fundi_cpu:
    train:
      network: resnet18.a1_in1k
      optimizer: adamw
      lr: 0.001
      weight_decay: 0.01
      schedule: one_cycle
      epochs: 30
      adversary:
        reads: features
        hidden:
        - 512
        - 512
        - 512
        optimizer: adamw
        lr: 0.005
        burn_in: 15
    gan:
      total_kimg: 150
      learning_rate: 0.008
      mirror: true
      features: vit_small_patch14_dinov2.lvd142m
      features_size: 112

  fundi_224_cpu:
    train:
      network: resnet18.a1_in1k
      optimizer: adamw
      lr: 0.001
      weight_decay: 0.01
      schedule: one_cycle
      batch_size: 32
      epochs: 2
      steps_per_epoch: 50
    gan:
      size: 64
      total_kimg: 60  # it has only to draw the colour
      learning_rate: 0.008
      mirror: true
      snapshots: 2
      features: vit_small_patch14_dinov2.lvd142m
      features_size: 112

  mixup_cpu:
    train:
      network: resnet18.a1_in1k
      hidden:
      - 512
      image_size: 64
      lr: 0.001
      schedule: one_cycle
      sampling: groups
      epochs: 3
      steps_per_epoch: 70

runner:
  # `./run gpu` projects their hours
  needs_gpu:
  - eyepacs
  - celeba_gender
  - celeba_ita
  - celeba_wavy
