# Copy to .github/workflows/gate.yml in your fork of openpi, and gate.sh to ci/gate.sh.
# Set the repository variable PROBES_SOURCE to the git URL of policy-probes (git+https://...@COMMIT).
name: Policy gate

on:
  workflow_dispatch:
    inputs:
      policy:
        description: A checkpoint, or a training run's folder
        required: true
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
      RECORD: ${{ inputs.record }}
      DATASET: /data/held_out
      PROBES_CACHE: .probes-cache
      PROBES_SOURCE: ${{ vars.PROBES_SOURCE }}
    steps:
      - uses: actions/checkout@v4
      - name: Install
        run: uv sync && uv pip install "$PROBES_SOURCE"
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
