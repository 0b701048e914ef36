# Every setting, one section a stage. `byeglasses preset sample|cpu|paper` rewrites the values here.
# A path is a folder or a zip, and `data/none` means "not used".

code: byeglasses  # where the stages' source lies, so that editing it reruns them

ingest:
  sample: true  # the ORL faces that come with the `sample` extra
  celeba: data/none
  celebamask: data/none
  meglass: data/none
  rof: data/none
  orl: data/none
  people: data/none  # PERSON/photo.jpg, and PERSON/glasses/photo.jpg for photos with glasses
  identities: data/none  # PERSON/photo.jpg, such as UMDFaces: trains resnet34 and mobilefacenet, and nothing else
  split: person  # person: nobody is in two splits. paper: bare photos train, photos with glasses test
  held_out: 0.4  # share of people for validation and test, in sets with no split of their own

align:
  detector: dlib  # dlib or yunet

bisenet:  # the paper's face parser: gives face shapes and glasses masks to photos that have no labels
  enabled: false
  epochs: 20.0
  batch: 16
  learning_rate: 0.001

resnet34:  # the paper's identity extractor: see train.extractor
  enabled: false
  size: 256
  epochs: 40.0
  batch: 128
  learning_rate: 0.001

mobilefacenet:  # the recognizer of the paper's experiment M: see evaluate.recognizers
  enabled: false
  size: 112
  epochs: 40.0
  batch: 128
  learning_rate: 0.001

pool:
  real: 1000  # at most this many cut-outs, from `own` and then CelebAMask-HQ
  drawn: 300
  own: data/none  # images/NAME.jpg with masks/NAME.png
  seed: 0

synthesize:
  pairs: 5000
  val_pairs: 32
  seed: 0
  refraction: true  # section 4
  tint: true  # section 4
  glare: true  # section 4
  shadow: true  # ours: the frame's shadow
  camera: true  # ours: exposure, blur, sharpening and JPEG, after compositing; and mirroring
  soften: false  # ours: frames as blurred, faint and smeared in colour as those in small photos
  fringes: false  # ours: shade and light along the frame
  jitter: 0.0  # ours: error in the alignment's five points, as a share of the face's width
  like_wearers: 0.0  # ours: how strongly to prefer bare faces that resemble those who wear glasses
  real_share: 0.0  # ours: share of pairs that must wear a real cut-out; the rest draw from the whole pool
  unworn: 0.0  # ours: share of pairs with no glasses, which teach a remover to leave such faces alone

search:
  study: experiments/lambdas.yaml
  enabled: true

ablate:
  study: experiments/ablations.yaml
  enabled: true

train:
  variant: C  # A, B, C, no-ie, no-sd, pix2pix or compact
  window: eyes  # face: the whole aligned face, as in the paper. eyes: a band, half as high as wide
  size: 128  # the window's width in pixels
  width: 8  # channels of the generator's first layer
  residual: true  # ours: the output is an edit of the input, which short runs learn far sooner
  critic_width: 8  # channels of the discriminators' first layer
  lambdas:  # equation 8; or `lambdas: search`, for the search's winner
    gan_global: 1.0
    gan_local: 1.0
    l1_global: 100.0
    l1_local: 200.0
    segmentation: 3.0
    identity: 5.0
    features: 0.0  # ours: the identity extractor's inner layers
    gan_real: 0.0  # ours: a discriminator on the results for photos of real glasses
    segmentation_real: 0.0  # ours: equation 6 on the photos that the pool's real glasses were cut from
  steps: 600  # raise it, and the run carries on
  trial_steps: 90  # the length of each trial in a study
  batch: 8
  learning_rate: 0.002
  decay_steps: 0  # ours: the rate falls in a line until this step; 0 keeps it constant
  optimizer: adam  # the generator's: adam, or muon for its hidden convolutions
  beta1: 0.5
  beta2: 0.999
  average: 0.99  # ours: decay of the running average of the weights; 0 keeps the last ones
  identity_share: 0.125  # share of each batch that the identity loss scores
  extractor: data/none  # dlib's recognizer; or models/resnet34/weights.safetensors
  weak_extractor: false  # accept an extractor that recognises worse than dlib's
  mixed_precision: true  # on a GPU, and on a CPU that has bfloat16
  compile: false  # torch.compile: faster in long runs, and needs a C++ compiler
  seed: 0
  init: data/none  # another run's .safetensors to start from
  checkpoint_every: 100
  device: auto  # auto, cpu or cuda

evaluate:
  recognizers: [dlib]  # names or files: see docs/evaluation.md
  in_trials: [meglass]  # the test benchmarks, of meglass and rof, that finished cells of a grid also get
  combined: false  # add the rows of the combined recognition path and its control
  refine_points: false  # a second look by YuNet, which raises every recognition figure
  fid: torchvision  # standard gives `fid`; torchvision gives `fid_tv`
  fid_images: 2000  # at most this many in each set
  resamples: 200  # of people, for the intervals
