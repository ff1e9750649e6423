/* Turns the text of labels into classes, with normal traffic as class 0. */
#pragma once

#include "tables/table.h"

/* The class of `label`, which joins the schema if it is new; or a negative errno. */
int sg_labels_class(struct sg_schema *schema, const struct sg_table_options *options,
                    const char *label);

/*
 * After the last row of a table read without a model: settles which class is normal, and puts the
 * others in alphabetical order or, for `binary`, into one.
 */
int sg_labels_finish(struct sg_table *table, const struct sg_table_options *options);
