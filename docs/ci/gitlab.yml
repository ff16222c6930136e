# Copy to .gitlab-ci.yml in your fork of openpi, and gate.sh to ci/gate.sh.
# Set the CI/CD variable PROBES_SOURCE to the git URL of policy-probes (git+https://...@COMMIT).
# For LeRobot, install as you do for training, and remove DATASET.
variables:
  POLICY:
    description: A checkpoint, or a training run's folder, best as an absolute path or gs://
    value: ""
  OPENPI_CONFIG:
    description: For --openpi-config, unless the path ends in <config>/<experiment>/<step>
    value: ""
  RECORD:
    description: Make a first baseline
    value: "false"
    options: ["false", "true"]

gate:
  tags: [gpu]  # with uv and the checkpoints
  rules:
    - if: $POLICY != ""
  variables:
    DATASET: /data/held_out
    PROBES_CACHE: .probes-cache
    GIT_LFS_SKIP_SMUDGE: "1"  # openpi's LeRobot dependency cannot be fetched without it
    GIT_CLEAN_FLAGS: none  # or the runner deletes all that git does not track, checkpoints included
  cache:
    key: probes
    paths: [.probes-cache]
    when: always
  before_script:
    - rm -rf results  # the last job's
    - |
      uv sync --group rlds
      uv pip install "$PROBES_SOURCE"
      # openpi's patch, for PyTorch checkpoints. Each file is replaced, since uv links them to its cache.
      cp -r --remove-destination src/openpi/models_pytorch/transformers_replace/* .venv/lib/python3*/site-packages/transformers/
  script:
    - bash ci/gate.sh
  artifacts:
    when: always
    paths: [results]
    reports:
      junit: results/junit.xml
