/* What bench_scoring.c and its BPF programs share. */
#pragma once

/* Far more paths than a branch predictor can learn. */
#define SCORING_ROWS 16384
/* As mk/compiler.mk trains the model. */
#define SCORING_FEATURES 16
#define SCORING_VALUES 1000
