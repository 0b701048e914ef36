# The paper's ablations and its paired baseline, with the paper's lambdas. Every cell trains for
# `train.trial_steps`, and cells with the same seed see the same pairs in the same order.
variants: [A, B, C, no-ie, no-sd, pix2pix]
seeds: [0, 1, 2]
resources: {cpus: 1, gpus: auto}
