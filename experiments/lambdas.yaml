# Search equation 8's six lambdas. The paper's values are the first trial, which is never pruned.
# `train.lambdas: search` in params.yaml trains the final model with the winner.
search:
  trials: 12
  objective: separation  # of the validation people's glasses photos, after removal
  rungs: 2  # ASHA judges each trial at 1/16 and 1/4 of its length
  factor: 4
  space:
    train.lambdas.gan_global: {low: 0.05, high: 10, log: true}
    train.lambdas.gan_local: {low: 0.05, high: 10, log: true}
    train.lambdas.l1_global: {low: 10, high: 1000, log: true}
    train.lambdas.l1_local: {low: 20, high: 2000, log: true}
    train.lambdas.segmentation: {low: 0.3, high: 30, log: true}
    train.lambdas.identity: {low: 0.5, high: 100, log: true}
resources: {cpus: 1, gpus: auto}
