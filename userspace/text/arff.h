/* The lines of a dense ARFF file: its attributes' names, and the values of a row. */
#pragma once

#include "text/cells.h"

/* Whether a file's first lines are ARFF. */
bool sg_arff_detect(const char *text);

/* Appends the name that follows "@attribute" to the cells. It may change the text. */
void sg_arff_attribute(struct sg_cells *cells, char *text);

/* Makes a row of a line's values. It may change the line. */
void sg_arff_split(struct sg_cells *cells, char *line);
