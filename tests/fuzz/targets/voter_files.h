/* A voter's directory, as our own code reads it before the Raft library does. */
#pragma once

#include "fuzz/engine/target.h"

/* Each step adds its payload to the file that its argument picks. */
void voter_files_run(const fuzz_step *steps, size_t count, uint8_t kind);
void voter_files_seed(fuzz_seeds *out, uint8_t kind);
