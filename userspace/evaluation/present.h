/* A trial's results for people. */
#pragma once

#include "evaluation/trial.h"

/* Prints results, as text or JSON, and with a `report` path writes the HTML page too. */
int sg_present(const struct sg_trial *trial, const char *table, bool json, const char *report);

/* Prints a JSON value and a newline on standard output. */
void sg_present_json(const json_t *value);
