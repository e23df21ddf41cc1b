// The CPU back end.
#pragma once

#include "core/device.h"

pl_device *pl_cpu_device();

// More than the number of any thread that may run a kernel for the caller, by default.
int pl_cpu_threads();
