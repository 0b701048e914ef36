# The ablation in docs/results.md: the `cpu` preset, cut down to about half an hour on two cores.
settings:
  train: {steps: 400}
  evaluate: {recognizers: [mobilefacenet], fid_images: 200}
variants: [A, B, C, no-ie, no-sd, pix2pix]
seeds: [0, 1, 2]
