/* Rows as numbers: what a method learns from and judges. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Class 0 is normal traffic in every table, and every other class is an attack. */
#define SG_NORMAL 0
/* More distinct labels than this mean that the wrong column was taken for the label. */
#define SG_MAX_TABLE_CLASSES 64

struct sg_dataset {
    size_t rows, columns;
    float *x; /* rows x columns, row by row */
    size_t classes;
    /* One value a row. Any of these is NULL where the table does not have it. */
    uint32_t *label; /* below `classes`; a class may have no rows */
    uint32_t *kind;  /* a finer label, such as the attack's name */
    uint32_t *group; /* rows of one origin, which a split keeps on one side */
};

/* For SG_AUTO(sg_dataset) struct sg_dataset data = {0}; */
void sg_dataset_cleanup(struct sg_dataset *data);

/* A copy of the given rows, in that order. A row may be named twice. */
struct sg_dataset sg_dataset_select(const struct sg_dataset *data, const uint32_t *rows,
                                    size_t count);

/* A copy of the rows whose entry in `marks` equals `mark` or, without `equal`, differs from it. */
struct sg_dataset sg_dataset_where(const struct sg_dataset *data, const uint32_t *marks,
                                   uint32_t mark, bool equal);

/* Fills counts[0 .. classes) with the number of rows of each class. */
void sg_dataset_count(const struct sg_dataset *data, size_t *counts);

/*
 * Each row's fold, below `folds`, for the caller to free. Classes are spread evenly. Rows of one
 * group share a fold; without groups, rows with equal features do.
 */
uint32_t *sg_dataset_folds(const struct sg_dataset *data, size_t folds, uint64_t seed);

/* The same with two parts: part 0 gets `share` of the rows, which is above 0 and below 1. */
uint32_t *sg_dataset_split(const struct sg_dataset *data, double share, uint64_t seed);

/* Makes each row a group of its own, so that splits part duplicates too. */
void sg_dataset_ungroup(struct sg_dataset *data);

/* About `rows` rows in random order, each class in its proportion; a rare one keeps ten. */
struct sg_dataset sg_dataset_sample(const struct sg_dataset *data, size_t rows, uint64_t seed);

static inline const float *sg_dataset_row(const struct sg_dataset *data, size_t row)
{
    return data->x + row * data->columns;
}
