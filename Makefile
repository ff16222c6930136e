PYTHON ?= python3.11
DATASET ?= droid_100
OPENPI_PYTHON ?= .venv-openpi/bin/python

PIP := -m pip install --quiet --no-compile
WRITER := tests/lerobot_writer
SITE := -c "import site; print(site.getsitepackages()[0])"

# Packages are compiled as they are first imported, not as they are installed.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: study test test-openpi test-lerobot lint bench scale coverage proof experiment

study: .venv/core
	.venv/bin/pytest --record

test: .venv/extras
	.venv/bin/pytest tests --ignore $(WRITER) -n 2 --dist loadfile -rfEs

test-openpi: .venv-openpi/ready
	.venv-openpi/bin/pytest tests/with_openpi -n 2 --dist loadfile -rfEs

test-lerobot: .venv/extras .venv-lerobot-v3/ready
	LEROBOT_V2_PYTHON=.venv-lerobot-v2/bin/python LEROBOT_V3_PYTHON=.venv-lerobot-v3/bin/python \
		.venv/bin/pytest $(WRITER) -rfEs

lint: .venv/extras
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy

# With OPENPI_PYTHON=<openpi>/.venv/bin/python it runs in openpi's own environment, which has JAX for CUDA.
bench: $(if $(filter .venv-openpi/%,$(OPENPI_PYTHON)),.venv-openpi/ready)
	$(OPENPI_PYTHON) -m benchmarks.engine

scale coverage experiment: .venv/extras
	.venv/bin/python -m benchmarks.$@

proof: .venv/extras
	.venv/bin/python -m benchmarks.false_alarms "$(DATASET)"
	.venv/bin/python -m benchmarks.proof "$(DATASET)"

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

# The second environment holds only its own LeRobot, and borrows the libraries of the first.
.venv-lerobot-v3/ready: $(wildcard $(WRITER)/requirements*.txt)
	$(PYTHON) -m venv --clear .venv-lerobot-v2
	.venv-lerobot-v2/bin/python $(PIP) -r $(WRITER)/requirements.txt
	.venv-lerobot-v2/bin/python $(PIP) --no-deps -r $(WRITER)/requirements-v2.txt
	$(PYTHON) -m venv --clear .venv-lerobot-v3
	.venv-lerobot-v3/bin/python $(PIP) --no-deps -r $(WRITER)/requirements-v3.txt
	.venv-lerobot-v2/bin/python $(SITE) > "$$(.venv-lerobot-v3/bin/python $(SITE))/shared.pth"
	touch $@
