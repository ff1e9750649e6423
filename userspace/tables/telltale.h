#pragma once

#include "tables/plan.h"

/*
 * Takes out the columns whose values show that they number or name the rows, or repeat the label,
 * and records them in the plan. The table's classes must be final.
 */
void sg_drop_telltale_columns(struct sg_table *table, const struct sg_table_options *options,
                              struct sg_plan *plan);
