#!/usr/bin/env bash
# Gates $POLICY on $DATASET against baseline/results.json. With RECORD=true it makes that first baseline.
# A LeRobot checkpoint needs no $DATASET. $OPENPI_CONFIG names the config of an openpi checkpoint whose path does not
# show it. $PROBES is the command, if it is not in .venv.
if [ "${RECORD:-false}" = true ]; then mode=--record; else mode=--baseline=baseline; fi

rm -rf results  # so that an earlier job's report cannot pass for this one's
"${PROBES:-.venv/bin/probes}" run --policy "$POLICY" ${DATASET:+"--dataset=$DATASET"} \
  ${OPENPI_CONFIG:+"--openpi-config=$OPENPI_CONFIG"} "$mode" --out results --junitxml results/junit.xml "$@"
status=$?

case $status in
  0) echo "Nothing blocks." ;;
  1) echo "Blocked: the checkpoint is worse than the baseline, or broken. See results/report.html." ;;
  10) echo "Blocked: a rule could not be decided. The lines above say what would decide it." ;;
  5) echo "No test was selected." ;;
  *) echo "The set-up is broken, or the run was stopped. This says nothing about the checkpoint." ;;
esac
exit $status
