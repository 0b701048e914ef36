# The 400 ORL faces, dlib's detector and fid_tv: the whole pipeline in minutes on two cores.
# These are the defaults, so there is nothing to overlay.
ingest:
  sample: true
