#include "tables/plan.h"

#include <errno.h>
#include <string.h>

#include "base/error.h"

static const char label_names[] =
    "label,labels,class,target,attack,attack_cat,attack_category,attack_type,attack_name,attack_id,"
    "attack_description,is_attack,detailed_label,difficulty";
static const char row_numbers[] = "id,uid,row,index,Unnamed: 0,flow_id";
static const char identifiers[] =
    "src_ip,dst_ip,dest_ip,source_ip,destination_ip,src_ip_addr,dst_ip_addr,src_addr,dst_addr,"
    "saddr,daddr,ipv4_src_addr,ipv4_dst_addr,id.orig_h,id.resp_h,src_mac,dst_mac,"
    "timestamp,ts,date,datetime,start_time,end_time,date_first_seen";

void sg_plan_cleanup(struct sg_plan *plan)
{
    free(plan->features);
    json_decref(plan->left_out);
}

void sg_plan_leave_out(struct sg_plan *plan, const char *column, const char *reason)
{
    SG_AUTO(free) char *name = sg_printable(*column ? column : "(unnamed)");

    json_object_set_new(plan->left_out, name, json_string(reason));
}

/* The cell of the first of `names` that the header has, or -1. */
static long find_any(const struct sg_row *header, const char *names)
{
    SG_AUTO(free) char *copy = sg_format("%s", names ?: "");
    long cell = -1;

    for (char *rest = copy, *name; cell < 0 && (name = strsep(&rest, ","));)
        cell = *name ? sg_row_find(header, name) : -1;
    return cell;
}

static int no_column(const struct sg_row *header, const char *name, const char *wanted_by)
{
    return sg_fail(EINVAL,
                   "has no column '%.60s', which %s; its header, line %zu, has %zu columns, from "
                   "'%.40s' to '%.40s'",
                   name, wanted_by, header->line, header->count, header->cells[0],
                   header->cells[header->count - 1]);
}

static int check_named(const struct sg_row *header, const char *names, const char *wanted_by)
{
    SG_AUTO(free) char *copy = sg_format("%s", names ?: "");

    for (char *rest = copy, *name; (name = strsep(&rest, ","));)
        if (*name && sg_row_find(header, name) < 0)
            return no_column(header, name, wanted_by);
    return 0;
}

static int find_labels(const struct sg_row *header, const struct sg_table_options *options,
                       struct sg_plan *plan)
{
    const struct sg_layout *layout = plan->layout;
    long usual = find_any(header, layout->labels);

    plan->label = options->label ? sg_row_find(header, options->label) : usual;
    if (plan->label < 0 && options->label)
        return no_column(header, options->label, "should hold the label");
    if (plan->label < 0)
        return sg_fail(EINVAL,
                       "has no label column in its header, line %zu; name one with --label, and "
                       "add a header if there is none",
                       header->line);
    plan->layout_label = plan->label == usual;
    plan->detail = find_any(header, layout->detail);
    plan->kind = layout->label_is_kind ? plan->label : find_any(header, layout->kind);
    plan->group =
        options->group ? sg_row_find(header, options->group) : find_any(header, layout->group);
    if (plan->group < 0 && options->group)
        return no_column(header, options->group, "--group names");
    return 0;
}

/* Why the cell is no feature; NULL if it is one. */
static const char *objection(const struct sg_row *header, long cell,
                             const struct sg_table_options *options, const struct sg_plan *plan)
{
    const char *name = header->cells[cell];

    if (sg_list_has(options->ignore, name))
        return "ignored";
    if (sg_row_find(header, name) != cell)
        return "repeated";
    if (sg_list_has(options->keep, name))
        return NULL;
    if (cell == plan->group)
        return "the group";
    if (!*name || sg_list_has(row_numbers, name))
        return "numbers the rows";
    if (cell == plan->kind || sg_list_has(label_names, name))
        return "gives the label away";
    if (plan->layout->features)
        return sg_list_has(plan->layout->features, name) ? NULL : "no feature of this data set";
    if (sg_list_has(plan->layout->left_out, name))
        return "identifies or repeats";
    if (sg_list_has(identifiers, name) &&
        !(options->paper && plan->layout->paper_keeps_identifiers))
        return "an address or time";
    return NULL;
}

static void add_feature(const struct sg_row *header, size_t cell, struct sg_plan *plan)
{
    const struct sg_layout *layout = plan->layout;
    struct sg_source *source = &plan->features[plan->count++];

    source->cell = cell;
    for (size_t i = 0; i < SG_COUNT(layout->fixers); i++)
        if (sg_list_has(layout->fixers[i].column, header->cells[cell]))
            source->fix = layout->fixers[i].fix;
}

static int choose_features(const struct sg_row *header, const struct sg_table_options *options,
                           struct sg_plan *plan)
{
    int result = check_named(header, options->ignore, "--ignore names")
                     ?: check_named(header, options->keep, "--keep names")
                     ?: check_named(header, options->categorical, "--categorical names");

    plan->features = sg_alloc(header->count, sizeof(*plan->features));
    for (long cell = 0; !result && cell < (long)header->count; cell++) {
        if (cell == plan->label)
            continue;
        const char *reason = objection(header, cell, options, plan);

        if (reason)
            sg_plan_leave_out(plan, header->cells[cell], reason);
        else
            add_feature(header, cell, plan);
    }
    return result;
}

static int match_features(const struct sg_row *header, const struct sg_schema *known,
                          struct sg_plan *plan)
{
    plan->features = sg_alloc(known->count, sizeof(*plan->features));
    for (size_t i = 0; i < known->count; i++) {
        long cell = sg_row_find(header, known->columns[i].name);

        if (cell < 0)
            return no_column(header, known->columns[i].name, "the model needs");
        add_feature(header, cell, plan);
    }
    return 0;
}

int sg_plan_make(const struct sg_row *header, const struct sg_table_options *options, bool labelled,
                 struct sg_plan *plan)
{
    plan->label = plan->detail = plan->kind = plan->group = -1;
    plan->left_out = json_object();
    if (header->count > SG_MAX_TABLE_COLUMNS)
        return sg_fail(EFBIG, "has more than %d columns; remove some", SG_MAX_TABLE_COLUMNS);
    plan->layout = sg_layout_find(header);

    int result = options->known ? match_features(header, options->known, plan) : 0;

    if (!result && labelled)
        result = find_labels(header, options, plan);
    return result || options->known ? result : choose_features(header, options, plan);
}
