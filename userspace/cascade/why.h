#pragma once

#include "cascade/model.h"

/* Says in plain words what happened, and which features raised the event's scores the most. */
void sg_explain(struct sg_live_model *model, const struct sg_event *event, enum sg_subject subject,
                char why[SG_WHY_SIZE]);
