// Compiles CUDA C for real GPUs, through the disk cache. It needs no GPU and no driver.
#pragma once

#include "core/file.h"
#include "emu/program.h"

// Finds the library without loading it, which only a miss in the cache makes necessary.
pl_status pl_nvrtc_find();

// `architecture` is 90 for sm_90. The caller frees the output. If NVRTC refuses the program, the
// message is what it printed.
pl_status pl_nvrtc_ptx(const pl_program *program, int architecture, pl_bytes *ptx);

// `*symbols` holds the kernels' names in the cubin, one string after another, in the cubin's block.
pl_status pl_nvrtc_cubin(const pl_program *program, int architecture, pl_bytes *cubin,
                         const char **symbols);
