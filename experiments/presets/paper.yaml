# The published setting, with none of our extras. It needs a GPU.
ingest: {sample: false, split: paper}
align: {detector: yunet}  # CelebA's own landmarks are used where the file is present
bisenet: {enabled: true}
resnet34: {enabled: true}  # the paper trains these two on UMDFaces: give it as ingest.identities
mobilefacenet: {enabled: true}
pool: {real: 1000, drawn: 0}
synthesize: {pairs: 184862, shadow: false, camera: false}
search: {enabled: false}  # the lambdas are fixed, and the paper's split has no validation people
train:
  variant: C
  window: face
  size: 256
  width: 64  # the paper gives no widths: ELEGANT's and pix2pix's, which it follows
  critic_width: 64
  residual: false
  lambdas: {gan_global: 1.0, gan_local: 1.0, l1_global: 100.0, l1_local: 200.0, segmentation: 3.0, identity: 5.0}
  steps: 115540  # our choice, as the paper gives no length: ten passes over the pairs
  trial_steps: 115540
  batch: 16
  learning_rate: 0.0002
  beta1: 0.5
  beta2: 0.999
  average: 0.0
  identity_share: 1.0
  extractor: models/resnet34/weights.safetensors
  checkpoint_every: 2000
evaluate:
  recognizers: [models/mobilefacenet/own-mobilefacenet.yaml, models/resnet34/identity.yaml]  # M and R
  fid: standard
  fid_images: 20000
