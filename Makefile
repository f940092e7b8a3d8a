# A thin front for CMake. BUILD names the build folder; CMAKE_FLAGS goes to its first configure.
BUILD ?= build
PREFIX ?= /usr/local
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
MAKEFLAGS += --no-print-directory

.PHONY: all install packages bench deps demo test test-programs fuzzers clean
.NOTPARALLEL:

all: $(BUILD)/Makefile
	@cmake --build $(BUILD) -j $(JOBS)

$(BUILD)/Makefile:
	@scripts/deps --check build
	cmake -S . -B $(BUILD) -G "Unix Makefiles" $(CMAKE_FLAGS)

install: all
	umask 022 && DESTDIR="$(DESTDIR)" cmake --install $(BUILD) --prefix "$(PREFIX)"

packages:
	packaging/build

bench:
	bench/run

deps:
	@scripts/deps build test

demo:
	@scripts/deps build
	@$(MAKE) all
	@examples/demo $(BUILD)

test-programs: all
	@cmake --build $(BUILD) -j $(JOBS) --target test-programs

fuzzers: $(BUILD)/Makefile
	@cmake --build $(BUILD) -j $(JOBS) --target fuzzers

test: deps test-programs
	$(BUILD)/tests/unit-tests
	$(BUILD)/tests/tree-tests
	INFERMETER_BUILD=$(BUILD) scripts/test 'not slow'
	@echo "The tests marked as slow were left out. .ci/slow runs them."

clean:
	rm -rf $(BUILD)
