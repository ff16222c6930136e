PYTHON ?= python3.11
PYTHON_3_12 ?= PYENV_VERSION=3.12 python3.12
RUNS ?= build/lerobot_runs
DATASET ?= droid_100
REAL_DATA ?= $(PROBES_REAL_DATA)
SPLIT ?= test
OPENPI_PYTHON ?= .venv-openpi/bin/python

PIP := -m pip install --quiet --no-compile
WRITER := tests/lerobot_writer

# Packages are compiled as they are first imported, not as they are installed.
unexport PYTHONDONTWRITEBYTECODE

# Tests run in several processes, whose threads would only wait for each other.
ci test test-slow: export OMP_NUM_THREADS = 1
ci test test-slow: export OPENBLAS_NUM_THREADS = 1

.PHONY: ci study test test-slow test-openpi test-openpi-torch test-lerobot test-lerobot-writer lint
.PHONY: bench bench-lerobot bench-vla bench-sweep lerobot-runs smolvla scale coverage proof blind-spots rig-proof audit-proof rehearsal experiment

study: .venv/core
	.venv/bin/pytest --record

# For `make -j`, which starts these in order: environments are built while tests run, and the short ones come last.
ci: test-openpi test-slow test-lerobot test test-openpi-torch lint

test: .venv/extras
	.venv/bin/pytest tests --ignore $(WRITER) -m "not slow" -n 2 --dist loadfile -rfEs

test-slow: .venv/extras
	.venv/bin/pytest tests --ignore $(WRITER) -m slow -n 2 --dist loadfile -rfEs

test-openpi: .venv-openpi/ready
	.venv-openpi/bin/pytest tests/with_openpi -rfEs

test-lerobot: test-lerobot-0.7 test-lerobot-0.4 test-lerobot-writer

test-lerobot-0.%: .venv-lerobot-0.%/ready
	.venv-lerobot-0.$*/bin/pytest tests/with_lerobot -rfEs

test-lerobot-writer: .venv/extras .venv-lerobot-v2/ready .venv-lerobot-0.4/ready
	LEROBOT_V2_PYTHON=.venv-lerobot-v2/bin/python LEROBOT_V3_PYTHON=.venv-lerobot-0.4/bin/python \
		.venv/bin/pytest $(WRITER) -rfEs

# DATASET is in LeRobot's format v2.1. STEPS=2 only shows that the training runs.
lerobot-runs: .venv-lerobot-0.7/ready
	.venv-lerobot-0.7/bin/python -m benchmarks.evidence.lerobot_train "$(DATASET)" "$(RUNS)" $(if $(STEPS),--steps $(STEPS))
	.venv-lerobot-0.7/bin/python -m benchmarks.evidence.lerobot_held_out "$(RUNS)/act" "$(RUNS)/diffusion"

# It downloads SmolVLA's backbone. STEPS, and the study's EPISODES, are optional.
smolvla: .venv-lerobot-0.7/ready
	.venv-lerobot-0.7/bin/python -m benchmarks.evidence.smolvla "$(RUNS)/smolvla" $(if $(STEPS),--steps $(STEPS))
	.venv-lerobot-0.7/bin/python -m benchmarks.evidence.smolvla_study "$(RUNS)/smolvla" $(if $(EPISODES),--episodes $(EPISODES))

bench-lerobot: .venv-lerobot-0.7/ready
	.venv-lerobot-0.7/bin/python -m benchmarks.speed.lerobot_engine --profile "$(RUNS)/act" "$(RUNS)/diffusion"

# Made-up checkpoints of full size, on a GPU if there is one. On a CPU, give OPTIONS="--states 1 --calls 2 --repeats 1".
bench-vla: .venv-lerobot-0.7/ready
	.venv-lerobot-0.7/bin/python -m benchmarks.speed.lerobot_engine --profile $(OPTIONS) smolvla pi05

lint: .venv/extras
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy

# With OPENPI_PYTHON=<openpi>/.venv/bin/python it runs in openpi's own environment, which has JAX for CUDA.
bench: $(if $(filter .venv-openpi/%,$(OPENPI_PYTHON)),.venv-openpi/ready)
	$(OPENPI_PYTHON) -m benchmarks.speed.engine
	$(OPENPI_PYTHON) -m benchmarks.speed.host

scale: .venv/extras
	.venv/bin/python -m benchmarks.speed.scale

coverage experiment: .venv/extras
	.venv/bin/python -m benchmarks.evidence.$@

# DATASET is a copy of droid_100, and ROBOT a LeRobot dataset of joint positions to learn policies from.
proof: .venv/extras
	status=0; prove() { .venv/bin/python -m benchmarks.evidence.proof "$$@" || status=1; }; \
		$(if $(ROBOT),prove learned "$(ROBOT)";) prove demo demo; prove replay "$(DATASET)"; exit $$status

rig-proof: .venv/extras
	.venv/bin/python -m benchmarks.evidence.rig "$(REAL_DATA)/g1_bottle"
	.venv/bin/python -m benchmarks.evidence.rig demo --quick 10

audit-proof: .venv/extras
	.venv/bin/python -m benchmarks.evidence.audit "$(REAL_DATA)/g1_bottle" "$(REAL_DATA)/pusht" demo

# The properties on generated faults, with more examples than `make test` gives them.
blind-spots: .venv/extras
	PROBES_SEEDS="127 150" .venv/bin/pytest tests/gate/test_blind_spots.py -n 2

bench-sweep: .venv-openpi/ready
	$(OPENPI_PYTHON) -m benchmarks.speed.sweep

rehearsal: .venv-openpi/ready
	$(OPENPI_PYTHON) -m benchmarks.rehearsal "$(DATASET)"

test-openpi-torch: .venv-openpi-torch/ready
	.venv-openpi-torch/bin/python -m pytest tests/with_openpi_torch -rfEs

# It borrows openpi's environment, and holds only a copy of transformers with openpi's files laid over it.
folder_of = $$(.venv-openpi/bin/python -c "from importlib.util import find_spec; print(*find_spec('$1').submodule_search_locations)")
site_of = $$($1/bin/python -c "import sysconfig; print(sysconfig.get_path('purelib'))")
.venv-openpi-torch/ready: .venv-openpi/ready
	.venv-openpi/bin/python -m venv --clear --without-pip $(@D)
	cp -RL "$(call folder_of,transformers)" "$(call site_of,$(@D))"
	cp -R "$(call folder_of,openpi)"/models_pytorch/transformers_replace/* "$(call site_of,$(@D))/transformers"
	site="$(call site_of,$(@D))"; echo "import site; site.addsitedir('$(call site_of,.venv-openpi)')" > "$$site/borrowed.pth"
	touch $@

.venv/core: pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/python $(PIP) -e .
	touch $@

.venv/extras: .venv/core
	.venv/bin/python $(PIP) -e ".[rlds,lerobot,ray,dev]"
	touch $@

.venv-openpi/ready: pyproject.toml $(wildcard tests/with_openpi/*.txt)
	$(PYTHON) -m venv --clear .venv-openpi
	.venv-openpi/bin/python $(PIP) torch==2.13.0
	.venv-openpi/bin/python $(PIP) --no-deps -r tests/with_openpi/pins.txt
	.venv-openpi/bin/python $(PIP) --no-deps -r tests/with_openpi/openpi.txt
	.venv-openpi/bin/python $(PIP) -e .
	if command -v nvidia-smi; then .venv-openpi/bin/python $(PIP) "jax[cuda12]==0.5.3"; fi
	touch $@

# uv links both environments to one copy of torch's 3 GB of libraries. We are then installed with pip, as a user
# would, and must move none of the packages that were there.
.PRECIOUS: .venv-lerobot-0.%/ready
.venv-lerobot-0.%/ready: pyproject.toml tests/with_lerobot/requirements-0.%.txt
	$(if $(filter 4,$*),$(PYTHON),$(PYTHON_3_12)) -m venv --clear $(@D)
	$(@D)/bin/python $(PIP) uv
	$(@D)/bin/uv pip install --quiet --python $(@D)/bin/python -r tests/with_lerobot/requirements-0.$*.txt
	$(@D)/bin/python -m pip freeze --exclude policy-probes > $(@D)/before.txt
	$(@D)/bin/python $(PIP) -e ".[lerobot]"
	! $(@D)/bin/python -m pip freeze | grep -vxFf - $(@D)/before.txt
	$(@D)/bin/python -m pip check
	touch $@

.venv-lerobot-v2/ready: $(wildcard $(WRITER)/requirements*.txt)
	$(PYTHON) -m venv --clear .venv-lerobot-v2
	.venv-lerobot-v2/bin/python $(PIP) -r $(WRITER)/requirements.txt
	.venv-lerobot-v2/bin/python $(PIP) --no-deps -r $(WRITER)/requirements-v2.txt
	touch $@

# The proofs on the bench. REAL_DATA holds the LeRobot datasets `pusht` and `g1_bottle`. Each goes on where it was stopped.
# MuJoCo renders through OSMesa, which is libosmesa6 on Debian.
.PHONY: closed-loop choice-proof tolerance-proof diagnosis-proof rollouts-proof
ON_THE_BENCH = PUSHT="$(REAL_DATA)/pusht" MUJOCO_GL=osmesa LP_NUM_THREADS=0 OMP_NUM_THREADS=1 .venv-bench/bin/python -m

# ONLY is a simulator, and may go on with some of its runs.
closed-loop: .venv-bench/ready
	$(ON_THE_BENCH) benchmarks.evidence.bench $(ONLY)

choice-proof: closed-loop
	$(ON_THE_BENCH) benchmarks.evidence.bench.choice $(SPLIT)

tolerance-proof: closed-loop
	$(ON_THE_BENCH) benchmarks.evidence.tolerance_proof $(SPLIT)

diagnosis-proof: closed-loop
	$(ON_THE_BENCH) benchmarks.evidence.mistakes $(SPLIT) "$(REAL_DATA)"

rollouts-proof: .venv-bench/ready
	$(ON_THE_BENCH) benchmarks.evidence.rollouts

# It borrows LeRobot's environment. gym-pusht would bring a second OpenCV.
.venv-bench/ready: .venv-lerobot-0.7/ready benchmarks/evidence/bench/requirements.txt
	.venv-lerobot-0.7/bin/python -m venv --clear --without-pip $(@D)
	site="$(call site_of,$(@D))"; echo "import site; site.addsitedir('$(call site_of,.venv-lerobot-0.7)')" > "$$site/borrowed.pth"
	$(@D)/bin/python $(PIP) -r benchmarks/evidence/bench/requirements.txt -e benchmarks/evidence/bench/backbone
	$(@D)/bin/python $(PIP) --no-deps gym-pusht==0.1.8
	touch $@
