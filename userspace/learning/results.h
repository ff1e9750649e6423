/* The results of testing on captures: as JSON, and from that as text and as a page. */
#pragma once

#include "learning/attempt.h"

/* `model` names the classes that the attempts hold. Never NULL. */
json_t *sg_results_json(const struct sg_labels *labels, const struct sg_live_model *model,
                        const struct sg_attempt *attempts);

/* Prints them, as JSON or text, and writes the page if `report` is not NULL. */
int sg_results_present(const json_t *results, const char *title, bool json, const char *report);
