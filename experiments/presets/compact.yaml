# The shipped remover. It carries on from the weights of `compact-second`: see docs/model-card.md.
ingest: {sample: false, held_out: 0.2}
align: {detector: yunet}
pool: {drawn: 4000, seed: 1}
synthesize:
  pairs: 400000
  val_pairs: 200
  seed: 1
  real_share: 0.15
  unworn: 0.06
  soften: true
  fringes: true
  jitter: 0.01
  like_wearers: 2.0
search: {enabled: false}
ablate: {enabled: false}
train:
  variant: compact
  size: 192
  width: 16
  lambdas:
    gan_global: 0.0
    gan_local: 0.0
    l1_global: 100.0
    l1_local: 50.0
    segmentation: 30.0
    identity: 15.0
    features: 80.0
    segmentation_real: 8.0
  steps: 9500
  decay_steps: 9500
  trial_steps: 1000
  init: second.safetensors
  seed: 2
  batch: 16
  optimizer: muon
  learning_rate: 0.0012
  beta1: 0.9
  beta2: 0.99
  average: 0.998
  identity_share: 0.75
  checkpoint_every: 500
evaluate:
  recognizers: [mobilefacenet, dlib]
  combined: true
