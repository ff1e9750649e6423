/* The part of the model reader that reads the names of features and categories. Private to it. */
#pragma once

#include "compiler/document.h"
#include "compiler/ensemble.h"

/* The ensemble owns the names, even after a failure. */
int sg_read_feature_names(const struct sg_value *learner, struct sg_ensemble *ensemble);

/* No margin depends on these, so any that make no sense or pass the limit are just left out. */
void sg_read_category_names(const struct sg_value *model, struct sg_ensemble *ensemble);
