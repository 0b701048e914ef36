# The search in docs/results.md, on the `cpu` preset's data: 27 trials of a narrow model.
settings:
  train: {steps: 240, width: 8, critic_width: 8}
  evaluate: {recognizers: [mobilefacenet], fid_images: 10}
search:
  trials: 27
  objective: separation
  rungs: 2
  factor: 4
  explore: 27  # trials that Optuna steers are too alike to prune
  space:
    train.lambdas.gan_global: {low: 0.05, high: 10, log: true}
    train.lambdas.gan_local: {low: 0.05, high: 10, log: true}
    train.lambdas.l1_global: {low: 10, high: 1000, log: true}
    train.lambdas.l1_local: {low: 20, high: 2000, log: true}
    train.lambdas.segmentation: {low: 0.3, high: 30, log: true}
    train.lambdas.identity: {low: 0.5, high: 100, log: true}
