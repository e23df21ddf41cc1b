# docs/building.md describes the targets and the variables.

BUILD ?= build
CFLAGS ?= -O2 -g
LUA ?= lua5.4
SPECS ?= $(wildcard spec/*_spec.lua)
PREFIX ?= /usr/local
LUADIR ?= $(PREFIX)/share/lua/5.4
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib/lua/5.4
CACHE_HOME := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)

MAKEFLAGS += --no-print-directory
.DELETE_ON_ERROR:
.PHONY: all install rock setup demo test sanitize races soak bench conformance docs lint format clean FORCE
.PHONY: sanitized sweep starve fuzz eager

all:

# ---- What this machine has. It is probed on every run, and the file changes only if that does.

CONFIG := $(BUILD)/config.mk
PROBE_ENV = CC='$(CC)' CPPFLAGS='$(CPPFLAGS)' CFLAGS='$(CFLAGS)' LDFLAGS='$(LDFLAGS)' LUA='$(LUA)'

$(CONFIG): FORCE
	@mkdir -p $(@D)
	@$(PROBE_ENV) tools/configure >$@.new
	@if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi

# The other targets may have packages to install first, so they build by calling make again.
ifneq ($(filter all install lint-c $(BUILD)/%,$(or $(MAKECMDGOALS),all)),)
include $(CONFIG)
endif

# ---- The modules

MPI_SOURCES := $(if $(filter MPI,$(PARTS)),$(wildcard csrc/mpi/*.c))
CORE_SOURCES := $(filter-out csrc/mpi/%,$(wildcard csrc/*/*.c))
objects = $(patsubst %.c,$(BUILD)/%.o,$1)
CORE := $(BUILD)/lib/parlua/core.so
MPI_CORE := $(BUILD)/lib/parlua/mpi_core.so
MODULES := $(CORE) $(if $(MPI_SOURCES),$(MPI_CORE))

WARNINGS := -Wall -Wextra -Wshadow -Wno-unused-parameter
SOURCE_FLAGS = -std=c23 -D_GNU_SOURCE -fopenmp -Icsrc --embed-dir=csrc -Iinclude $(PARTS:%=-DPL_HAVE_%) \
  $(FOUND_CFLAGS) $(WARNINGS) $(CPPFLAGS)
CODE_FLAGS = -fPIC -fvisibility=hidden -fno-plt $(LTO_FLAGS) $(CFLAGS)
# nodelete: OpenMP's threads and exit handlers outlive the Lua state that unloads the module.
# -L: the headers in CPATH outrank the system's, so the libraries that go with them must too.
LINK = $(CC) -shared -fopenmp -Wl,-z,nodelete -Wl,--as-needed $(WARNINGS) $(CODE_FLAGS) $(LDFLAGS) \
  $(addprefix -L,$(subst :, ,$(LIBRARY_PATH)))

# V=1 shows the commands.
step = @mkdir -p $(@D); $(if $V,set -x;,$(if $(findstring s,$(filter-out -%,$(firstword $(MAKEFLAGS)))),,echo '$1';))

all: $(MODULES) $(BUILD)/env
	@:

# A folder's time changes when a source is taken out of it.
$(CORE): $(call objects,$(CORE_SOURCES)) $(sort $(dir $(CORE_SOURCES)))
	$(call step,link $@) $(LINK) -o $@ $(filter %.o,$^) $(FOUND_LIBS) -ldl -lm

$(MPI_CORE): $(call objects,$(MPI_SOURCES) $(addprefix csrc/state/,serial.c names.c closing.c)) csrc/mpi/
	$(call step,link $@) $(LINK) -o $@ $(filter %.o,$^) $(MPI_LIBS) -lm

$(BUILD)/%.o: %.c $(CONFIG) Makefile | $(BUILD)/env
	$(call step,cc $<) $(CC) $(SOURCE_FLAGS) $(CODE_FLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/csrc/mpi/%: private SOURCE_FLAGS += $(MPI_CFLAGS)

$(BUILD)/env: $(CONFIG) tools/write-env
	$(if $(MISSING),$(error Missing: $(MISSING). `make setup` installs what it can))
	@echo 'Parts: $(or $(PARTS),none)$(if $(LEFT_OUT),; left out: $(LEFT_OUT))'
	@$(if $(MPI_SOURCES),,rm -f $(MPI_CORE))
	@tools/write-env $(BUILD) >$@

-include $(wildcard $(BUILD)/csrc/*/*.d)

install: all
	find lua -name '*.lua' -printf '%P\n' | xargs -I{} install -D -m 644 lua/{} "$(DESTDIR)$(LUADIR)/{}"
	install -D -m 755 -t "$(DESTDIR)$(LIBDIR)/parlua" $(MODULES)
	$(LUA) tools/write-command.lua "$(LUADIR)" "$(LIBDIR)" >$(BUILD)/parlua
	install -D -m 755 -t "$(DESTDIR)$(BINDIR)" $(BUILD)/parlua
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/include" include/parlua.h

# ---- Running

SETUP_FOR = $(PROBE_ENV) tools/setup
SUBMAKE = $(MAKE) $(if $(filter -j%,$(MAKEFLAGS)),,-j$$(nproc))
WITH_MODULE = . $(BUILD)/env && LUA='$(LUA)' BUILD='$(BUILD)'

setup:
	@$(SETUP_FOR) test

# A rockspec that fetches this repository's latest commit, and the source rock made from that.
rock:
	@$(SETUP_FOR) rock
	mkdir -p $(BUILD)
	$(LUA) tools/write-rockspec.lua "$$PWD" <rockspec/parlua-scm-1.rockspec >$(BUILD)/parlua-scm-1.rockspec
	cd $(BUILD) && luarocks --lua-version 5.4 pack parlua-scm-1.rockspec

test: setup
	+@$(SUBMAKE) all
	@$(WITH_MODULE) tools/run-specs $(SPECS)

SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

SANITIZED = $(PROBE_ENV) tools/sanitize asan $(BUILD)/sanitize

sanitized: setup
	+@$(SUBMAKE) all BUILD=$(BUILD)/sanitize LTO=no CFLAGS='-O1 -g $(SANITIZERS)'

sanitize: sanitized
	@$(SANITIZED) tools/run-specs $(SPECS)

# docs/reliability.md describes these.
sweep starve fuzz: sanitized
	@$(SANITIZED) tools/run-stress $@ $(ONLY)

eager: setup
	+@$(SUBMAKE) all
	@$(WITH_MODULE) tools/run-eager $(SPECS)

# ThreadSanitizer cannot see into OpenMP's runtime, so only regions get more than one thread.
races: setup
	+@$(SUBMAKE) all BUILD=$(BUILD)/races LTO=no CFLAGS='-O1 -g -fsanitize=thread'
	@OMP_NUM_THREADS=1 $(PROBE_ENV) tools/sanitize tsan $(BUILD)/races tools/run-specs \
	  $(filter spec/omp%,$(SPECS))

# Few kernels stay loaded, so that new ones soon drive others out.
DURATION ?= 3600
soak:
	@$(SETUP_FOR) demo
	+@$(SUBMAKE) all
	@rm -rf $(BUILD)/soak && mkdir -p $(BUILD)/soak/files
	@$(WITH_MODULE) PARLUA_CACHE=$(BUILD)/soak/cache PARLUA_LOADED_KERNELS=128 \
	  $(LUA) tools/soak.lua $(DURATION) $(BUILD)/soak/files

# The file's name reaches the script through the environment, so neither make nor a shell reads it.
unexport IMAGE
demo: export DEMO_IMAGE := $(value IMAGE)
demo:
	@$(SETUP_FOR) demo
	+@$(SUBMAKE) all
	@$(WITH_MODULE) tools/run-demo

bench:
	@$(SETUP_FOR) bench
	+@$(SUBMAKE) all
	@$(WITH_MODULE) $(LUA) bench/run.lua bench/cases/*.lua

# Without PYTHON, the peers get an environment of their own.
unexport DATA
conformance: export CONFORMANCE_DATA := $(value DATA)
conformance: export PEERS_VENV := $(if $(PYTHON),,$(CACHE_HOME)/parlua-peers)
conformance:
	@$(SETUP_FOR) conformance
	+@$(SUBMAKE) all
	@$(WITH_MODULE) PYTHON="$${PYTHON:-$$PEERS_VENV/bin/python}" $(LUA) conformance/run.lua

docs:
	LUA_PATH_5_4='lua/?.lua' $(LUA) tools/reference.lua >docs/reference.md

# ---- Lint

C_FILES = $(shell find csrc include bench examples spec -regex '.*\.\(c\|h\|cu\|cuh\|cpp\|hpp\)')
LUA_FILES = $(shell find lua spec tools bench conformance examples .ci -name '*.lua')
LINT_TOOLS ?= $(CACHE_HOME)/parlua-lint
export CLANG_FORMAT ?= clang-format-22
export CLANG_TIDY ?= clang-tidy-22
LINTS := lint-layers lint-format lint-lua lint-types lint-c
.PHONY: $(LINTS)

lint format: export LINT_TOOLS := $(LINT_TOOLS)
lint format: export PATH := $(PATH):$(LINT_TOOLS)/bin

lint:
	@$(SETUP_FOR) lint
	+@$(SUBMAKE) -s -k -O $(LINTS) BUILD=$(BUILD)/lint CFLAGS='-O2 -Werror'
	@echo 'Lint is clean.'

lint-c: all $(patsubst %.c,$(BUILD)/%.tidy,$(CORE_SOURCES) $(MPI_SOURCES))

lint-layers:
	$(LUA) tools/check-layers.lua $(filter csrc/%,$(C_FILES))

lint-format:
	$(CLANG_FORMAT) --dry-run --Werror $(C_FILES)
	$(LUA) tools/stylua.lua check $(LUA_FILES)

# A source is checked again whenever its object is rebuilt.
$(BUILD)/%.tidy: $(BUILD)/%.o .clang-tidy
	$(CLANG_TIDY) --quiet $*.c -- $(SOURCE_FLAGS) -fno-caret-diagnostics
	@touch $@

lint-lua:
	luacheck --quiet --formatter plain $(LUA_FILES) bin/parlua rockspec/*.rockspec

lint-types:
	tools/check-annotations $(BUILD)

format:
	@$(SETUP_FOR) lint
	$(CLANG_FORMAT) -i $(C_FILES)
	$(LUA) tools/stylua.lua write $(LUA_FILES)

clean:
	rm -rf $(BUILD)
