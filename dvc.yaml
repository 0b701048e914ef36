# ingest -> align -> parse -> pool -> synthesize -> search -> train -> evaluate -> report
#                                               \-> ablate ----------------------/
# bisenet, resnet34 and mobilefacenet follow align, and do nothing unless they are enabled.
# Each stage lists the source that it imports, since DVC does not follow imports. Those from search
# on list the whole package: they keep a finer fingerprint themselves, and reuse what it leaves valid.
stages:
  ingest:
    cmd: byeglasses stage ingest
    params: [ingest]
    deps:
      - ${ingest.celeba}
      - ${ingest.celebamask}
      - ${ingest.meglass}
      - ${ingest.rof}
      - ${ingest.orl}
      - ${ingest.people}
      - ${ingest.identities}
      - ${code}/pipeline/stages/ingest.py
      - ${code}/datasets
      - ${code}/faces/photos.py
      - ${code}/tables.py
    outs: [data/manifest]
    metrics:
      - results/ingest.json: {cache: false}

  align:
    cmd: byeglasses stage align
    params: [align]
    deps:
      - data/manifest
      - ${ingest.celebamask}  # the manifest names its label files, but holds no hash of them
      - ${code}/pipeline/stages/align.py
      - ${code}/datasets
      - ${code}/faces
      - ${code}/networks/dlib_resnet.py
      - ${code}/networks/recognizers.py
      - ${code}/networks/sessions.py
      - ${code}/networks/tensors.py
      - ${code}/tables.py
    outs: [data/faces, data/benchmarks, results/rejected.csv]
    metrics:
      - results/align.json: {cache: false}

  bisenet:
    cmd: byeglasses stage bisenet
    params: [bisenet]
    deps: &supporting
      - data/faces
      - ${code}/pipeline/optional.py
      - ${code}/pipeline/supporting.py
      - ${code}/datasets
      - ${code}/evaluation/intervals.py
      - ${code}/evaluation/matching.py
      - ${code}/faces
      - ${code}/networks
      - ${code}/training/run.py
      - ${code}/training/supervised.py
    outs: [models/bisenet]
    metrics:
      - results/bisenet.json: {cache: false}

  resnet34:
    cmd: byeglasses stage resnet34
    params: [resnet34]
    deps: *supporting
    outs: [models/resnet34]
    metrics:
      - results/resnet34.json: {cache: false}

  mobilefacenet:
    cmd: byeglasses stage mobilefacenet
    params: [mobilefacenet]
    deps: *supporting
    outs: [models/mobilefacenet]
    metrics:
      - results/mobilefacenet.json: {cache: false}

  parse:
    cmd: byeglasses stage parse
    deps:
      - data/faces
      - models/bisenet
      - ${code}/networks/bisenet.py
      - ${code}/networks/tensors.py
      - ${code}/networks/weights.py
      - ${code}/pipeline/stages/parse.py
      - ${code}/datasets
      - ${code}/faces
      - ${code}/tables.py
    outs: [data/shapes]

  pool:
    cmd: byeglasses stage pool
    params: [pool, align]
    deps:
      - data/manifest
      - data/faces
      - data/shapes
      - ${pool.own}
      - ${code}/pipeline/stages/pool.py
      - ${code}/datasets
      - ${code}/faces
      - ${code}/synthesis
      - ${code}/tables.py
    outs: [data/pool, results/pool.png]
    metrics:
      - results/pool.json: {cache: false}

  synthesize:
    cmd: byeglasses stage synthesize
    params: [synthesize]
    deps:
      - data/faces
      - data/shapes
      - data/pool
      - ${code}/pipeline/stages/synthesize.py
      - ${code}/datasets
      - ${code}/faces
      - ${code}/networks/dlib_resnet.py
      - ${code}/networks/recognizers.py
      - ${code}/networks/sessions.py
      - ${code}/networks/tensors.py
      - ${code}/synthesis
      - ${code}/tables.py
    outs: [data/recipes, data/val_pairs, results/pairs.png]

  search:
    cmd: byeglasses stage search
    # Not train.lambdas or train.steps: changing those reruns no study.
    params:
      - search
      - align
      - synthesize
      - evaluate
      - train.variant
      - train.window
      - train.size
      - train.width
      - train.residual
      - train.critic_width
      - train.trial_steps
      - train.batch
      - train.learning_rate
      - train.decay_steps
      - train.optimizer
      - train.beta1
      - train.beta2
      - train.average
      - train.identity_share
      - train.mixed_precision
      - train.seed
      - train.init
      - train.extractor
    deps:
      - ${search.study}
      - ${train.init}
      - ${train.extractor}
      - data/faces
      - data/shapes
      - data/pool
      - data/recipes
      - data/val_pairs
      - data/benchmarks
      - models/resnet34
      - models/mobilefacenet
      - ${code}
    outs: [results/search]

  ablate:
    cmd: byeglasses stage ablate
    params:
      - ablate
      - align
      - synthesize
      - evaluate
      - train.variant
      - train.window
      - train.size
      - train.width
      - train.residual
      - train.critic_width
      - train.trial_steps
      - train.batch
      - train.learning_rate
      - train.decay_steps
      - train.optimizer
      - train.beta1
      - train.beta2
      - train.average
      - train.identity_share
      - train.mixed_precision
      - train.seed
      - train.init
      - train.extractor
    deps:
      - ${ablate.study}
      - ${train.init}
      - ${train.extractor}
      - data/faces
      - data/shapes
      - data/pool
      - data/recipes
      - data/val_pairs
      - data/benchmarks
      - models/resnet34
      - models/mobilefacenet
      - ${code}
    outs: [results/ablate]

  train:
    cmd: byeglasses stage train
    params: [train, synthesize]
    deps:
      - results/search
      - ${train.init}
      - ${train.extractor}
      - data/faces
      - data/shapes
      - data/pool
      - data/recipes
      - ${code}
    outs: [models/remover.safetensors, results/train.json, results/losses.csv]

  evaluate:
    cmd: byeglasses stage evaluate
    params: [evaluate, align]
    deps:
      - models/remover.safetensors
      - results/train.json
      - data/faces
      - data/val_pairs
      - data/benchmarks
      - models/resnet34
      - models/mobilefacenet
      - ${code}
    outs: [results/scores.csv, results/roc.csv, results/faces.png, results/gradcam.png]
    metrics:
      - results/metrics.json: {cache: false}

  report:
    cmd: byeglasses stage report
    deps:
      - results/search
      - results/ablate
      - results/metrics.json
      - results/roc.csv
      - results/faces.png
      - results/gradcam.png
      - results/train.json
      - ${code}
    outs: [results/report.html]

plots:
  - losses:
      x: step
      y: {results/losses.csv: [total]}
      title: The generator's loss (equation 8)
  - results/roc.csv: {x: far, y: tar, template: scatter, title: TAR against FAR}
  - results/pool.png
  - results/pairs.png
  - results/faces.png
