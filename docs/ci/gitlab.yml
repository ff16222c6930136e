# Copy to .gitlab-ci.yml in your fork of openpi, and gate.sh to ci/gate.sh.
# Set the CI/CD variable PROBES_SOURCE to the git URL of policy-probes (git+https://...@COMMIT).
variables:
  POLICY:
    description: A checkpoint, or a training run's folder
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
  cache:
    key: probes
    paths: [.probes-cache]
    when: always
  before_script:
    - uv sync && uv pip install "$PROBES_SOURCE"
  script:
    - bash ci/gate.sh
  artifacts:
    when: always
    paths: [results]
    reports:
      junit: results/junit.xml
