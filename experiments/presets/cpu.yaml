# CelebA, CelebAMask-HQ and MeGlass, sized for hours on a laptop.
ingest: {sample: false, held_out: 0.2}
align: {detector: yunet}
pool: {drawn: 4000}
synthesize: {pairs: 200000, val_pairs: 200}
train: {width: 16, steps: 6000, trial_steps: 1200, checkpoint_every: 300}
evaluate:
  recognizers: [mobilefacenet, dlib]
