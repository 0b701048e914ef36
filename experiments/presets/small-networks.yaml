# The paper's supporting networks, cut down to a few minutes each on one core.
ingest: {sample: false, held_out: 0.2}
align: {detector: yunet}
bisenet: {enabled: true, epochs: 2.5, batch: 8}
resnet34: {enabled: true, size: 64, epochs: 2.0, batch: 64}
mobilefacenet: {enabled: true, size: 64, epochs: 2.0, batch: 64, learning_rate: 0.003}
search: {enabled: false}
ablate: {enabled: false}
