# The first of three parts of the shipped remover's training: see docs/model-card.md.
ingest: {sample: false, held_out: 0.2}
align: {detector: yunet}
pool: {drawn: 4000}
synthesize: {pairs: 400000, val_pairs: 200, real_share: 0.2, unworn: 0.06}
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
    identity: 8.0
    features: 20.0
  steps: 8500
  decay_steps: 15000
  trial_steps: 1000
  batch: 12
  optimizer: muon
  learning_rate: 0.0015
  beta1: 0.9
  beta2: 0.99
  average: 0.998
  identity_share: 0.3
  checkpoint_every: 500
evaluate:
  recognizers: [mobilefacenet, dlib]
