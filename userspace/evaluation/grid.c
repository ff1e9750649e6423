#include "evaluation/grid.h"

#include <stdarg.h>
#include <string.h>

#define MAX_CELL_BYTES 300

void sg_grid_cleanup(struct sg_grid *grid)
{
    for (size_t i = 0; i < grid->count; i++)
        free(grid->cells[i].text);
    free(grid->cells);
}

struct sg_grid_cell *sg_grid_add(struct sg_grid *grid, const char *format, ...)
{
    char text[MAX_CELL_BYTES];
    va_list args;

    va_start(args, format);
    vsnprintf(text, sizeof(text), format, args);
    va_end(args);
    grid->cells = sg_grow(grid->cells, &grid->capacity, grid->count + 1, sizeof(*grid->cells));
    grid->cells[grid->count] = (struct sg_grid_cell){.text = sg_format("%s", text)};
    return &grid->cells[grid->count++];
}

void sg_grid_titles(struct sg_grid *grid, const char *titles)
{
    do {
        int length = (int)strcspn(titles, "|");

        sg_grid_add(grid, "%.*s", length, titles);
        titles += length;
    } while (*titles++);
    grid->columns = grid->count;
}

static void print(const struct sg_grid *grid, const char *heading)
{
    SG_AUTO(free) int *widths = sg_alloc(grid->columns, sizeof(*widths));

    for (size_t i = 0; i < grid->count; i++)
        if ((int)strlen(grid->cells[i].text) > widths[i % grid->columns])
            widths[i % grid->columns] = (int)strlen(grid->cells[i].text);
    printf("\n%s\n", heading);
    for (size_t i = 0; i < grid->count; i++) {
        size_t column = i % grid->columns;

        printf("  %*s%s", column ? widths[column] : -widths[0], grid->cells[i].text,
               column + 1 == grid->columns ? "\n" : "");
    }
}

static void add_to_page(const struct sg_grid *grid, const char *heading, struct sg_html *page)
{
    SG_AUTO(free) char **titles = sg_alloc(grid->columns, sizeof(*titles));

    for (size_t i = 0; i < grid->columns; i++)
        titles[i] = sg_format("%s%s", i ? ">" : "", grid->cells[i].text);
    sg_html_heading(page, "%s", heading);
    sg_html_table(page, (const char *const *)titles, grid->columns);
    for (size_t i = grid->columns; i < grid->count; i++) {
        if (grid->cells[i].shade > 0)
            sg_html_shaded_cell(page, grid->cells[i].shade, "%s", grid->cells[i].text);
        else
            sg_html_cell(page, "%s", grid->cells[i].text);
    }
    for (size_t i = 0; i < grid->columns; i++)
        free(titles[i]);
}

void sg_grid_show(const struct sg_grid *grid, const char *heading, struct sg_html *page)
{
    if (page)
        add_to_page(grid, heading, page);
    else
        print(grid, heading);
}
