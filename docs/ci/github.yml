# Copy to .github/workflows/gate.yml in your fork of openpi, and gate.sh to ci/gate.sh.
# Set the repository variable PROBES_SOURCE to the git URL of policy-probes (git+https://...@COMMIT).
# For LeRobot, install as you do for training, and remove DATASET.
name: Policy gate

on:
  workflow_dispatch:
    inputs:
      policy:
        description: A checkpoint, or a training run's folder, best as an absolute path or gs://
        required: true
      openpi_config:
        description: For --openpi-config, unless the path ends in <config>/<experiment>/<step>
      record:
        description: Make a first baseline
        type: boolean
        default: false

permissions:
  contents: read

jobs:
  gate:
    runs-on: [self-hosted, linux]  # with a GPU, uv and the checkpoints
    env:
      POLICY: ${{ inputs.policy }}
      OPENPI_CONFIG: ${{ inputs.openpi_config }}
      RECORD: ${{ inputs.record }}
      DATASET: /data/held_out
      PROBES_CACHE: .probes-cache
      PROBES_SOURCE: ${{ vars.PROBES_SOURCE }}
      GIT_LFS_SKIP_SMUDGE: "1"  # openpi's LeRobot dependency cannot be fetched without it
    steps:
      - name: Remove the last job's results
        run: rm -rf results
      - uses: actions/checkout@v4
        with:
          clean: false  # or it deletes all that git does not track, checkpoints included
      - name: Install
        run: |
          uv sync --group rlds
          uv pip install "$PROBES_SOURCE"
          # openpi's patch, for PyTorch checkpoints. Each file is replaced, since uv links them to its cache.
          cp -r --remove-destination src/openpi/models_pytorch/transformers_replace/* .venv/lib/python3*/site-packages/transformers/
      - uses: actions/cache/restore@v4
        with:
          path: .probes-cache
          key: probes-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: probes-
      - name: Gate
        run: bash ci/gate.sh
      - name: Summary
        if: always()
        run: if [ -f results/summary.md ]; then cat results/summary.md >> "$GITHUB_STEP_SUMMARY"; fi
      - uses: actions/cache/save@v4
        if: always()
        with:
          path: .probes-cache
          key: probes-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: policy-gate
          path: results
