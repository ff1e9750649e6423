/* A trial's results for people. */
#pragma once

#include "evaluation/trial.h"

/* Of the reals in JSON results. */
#define SG_PRESENT_DIGITS 10

/* Prints results, as text or JSON, and with a `report` path writes the HTML page too. */
int sg_present(const struct sg_trial *trial, const char *table, bool json, const char *report);
