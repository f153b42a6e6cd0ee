# Each target sets up all that it needs: system libraries (on Debian or Ubuntu), Python, then .venv.
BIN := .venv/bin
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
PACKAGES := libosmesa6 libusb-1.0-0 python3-venv iproute2
TEST_EXTRAS := camera,vision,train,cluster,test
UV := uv==0.14.1
# A sourced ROS is used as it is, with its own Python. Without one, rclpy comes from community wheels.
HAS_ROS := $(shell test -n "$$ROS_DISTRO" && cd / && $(or $(PYTHON),python3) -c 'import rclpy' 2>/dev/null && echo yes)
ifdef HAS_ROS
PYTHON ?= python3
EXTRAS := sim
# uv does not see the system's packages.
INSTALL := $(BIN)/pip install -q
else
EXTRAS := ros,sim
INSTALL := $(BIN)/uv pip install -q --compile-bytecode --python $(BIN)/python -c constraints.txt
endif

export ROS_AUTOMATIC_DISCOVERY_RANGE := LOCALHOST
export PIP_DISABLE_PIP_VERSION_CHECK := 1

.PHONY: demo test test-isaac test-unpinned lint bench venv pins

demo: .venv/demo.done
	$(BIN)/modesuite run place --animation runs/place.gif

test: lint
	$(BIN)/pytest

test-isaac: venv
	$(BIN)/modesuite isaac install
	$(BIN)/pytest test/isaac

# What `pip install` gives a user today: each library's latest release, and no constraints.txt.
test-unpinned: .venv/system.done
	$(BIN)/uv venv -q --clear --python $(BIN)/python build/unpinned
	$(BIN)/uv pip install -q --compile-bytecode --python build/unpinned '.[ros,sim,train]'
	cd build/unpinned && bin/modesuite train place --steps 4096 -o trained.onnx \
	  && bin/modesuite run place --lockstep --policy trained.onnx --shadow \
	  && bin/modesuite run place --lockstep --seed 1 --json | grep '"success": true'

lint: venv
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

bench: venv
	$(BIN)/python -m benchmarks

venv: .venv/test.done

# Keeps every pin that still fits setup.py. Delete a line first to move it to the newest release.
pins: .venv/system.done
	$(BIN)/uv pip compile -q setup.py --all-extras --python $(BIN)/python --no-annotate \
	  --custom-compile-command 'make pins' -o constraints.txt

.venv/system.done: .python-version
	@if command -v apt-get >/dev/null && [ "$$(dpkg -s $(PACKAGES) 2>/dev/null | grep -c 'ok installed')" != $(words $(PACKAGES)) ]; then \
	  $(SUDO) apt-get update -qq && \
	  $(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends $(PACKAGES); \
	fi
	python=$$(sh scripts/find_python.sh '$(UV)' $(PYTHON)) && \
	  "$$python" -m venv --clear $(if $(HAS_ROS),--system-site-packages) .venv
	$(BIN)/pip install -q $(UV)
	@touch $@

.venv/demo.done: .venv/system.done setup.py constraints.txt
	$(INSTALL) -e '.[$(EXTRAS)]'
	$(BIN)/python -m compileall -q modesuite_ros sim_bridge
	@touch $@

# Through pip, whose settings can supply a CPU build of torch.
.venv/test.done: .venv/demo.done
	$(BIN)/pip install -q --no-deps --no-compile -c constraints.txt torch
	$(INSTALL) -e '.[$(EXTRAS),$(TEST_EXTRAS)]'
	@touch $@
