# The paper's model, small, on the shipped remover's data: see docs/model-card.md.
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
train: {variant: C, size: 192, width: 16, critic_width: 16, steps: 4000, checkpoint_every: 500}
evaluate:
  recognizers: [mobilefacenet, dlib]
