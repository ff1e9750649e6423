/* siamgate predict: each row's class and score, as CSV. */
#include "cli/command.h"
#include "methods/table_model.h"
#include "tables/table.h"
#include "text/quote.h"

#define JSON 0x100

struct prediction {
    const char *folder, *table;
    bool json;
    struct sg_table_model *model;
    char *classes[SG_MAX_TABLE_CLASSES]; /* as they are printed */
    size_t rows;
};

static void prediction_cleanup(struct prediction *prediction)
{
    sg_table_model_cleanup(&prediction->model);
    for (size_t i = 0; i < SG_MAX_TABLE_CLASSES; i++)
        free(prediction->classes[i]);
}

static error_t parse(int key, char *text, struct argp_state *state)
{
    struct prediction *prediction = state->input;

    if (key == JSON)
        prediction->json = true;
    else if (key == ARGP_KEY_ARG && !prediction->table)
        *(prediction->folder ? &prediction->table : &prediction->folder) = text;
    else if (key == ARGP_KEY_END && !prediction->table)
        argp_error(state, "name a model's folder and a table");
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static int print_batch(void *context, const struct sg_dataset *batch)
{
    struct prediction *prediction = context;
    SG_AUTO(free) struct sg_prediction *answers = sg_alloc(batch->rows, sizeof(*answers));
    int result = sg_table_model_predict(prediction->model, batch, false, answers);

    if (!result && !prediction->rows && !prediction->json)
        puts("row,class,score");
    for (size_t i = 0; !result && i < batch->rows; i++)
        printf(prediction->json ? "{\"row\":%zu,\"class\":%s,\"score\":%.7g}\n" : "%zu,%s,%.7g\n",
               ++prediction->rows, prediction->classes[answers[i].label], answers[i].score);
    return result;
}

static int run(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"json", JSON, .doc = "Print a JSON object a line"},
        {0},
    };
    static const struct argp argp = {
        .options = options,
        .parser = parse,
        .args_doc = "DIR TABLE",
        .doc = "Prints row,class,score for each row of a table. Rows count from 1, and the score "
               "goes from 0, normal, to 1, an attack. Labels are not needed and not read.",
    };
    SG_AUTO(prediction) struct prediction prediction = {0};

    argp_parse(&argp, argc, argv, 0, NULL, &prediction);

    int result = sg_table_model_load(prediction.folder, &prediction.model);

    if (result)
        return result;

    const struct sg_schema *schema = &prediction.model->encoder.schema;

    for (size_t i = 0; i < schema->class_count; i++) {
        json_auto_t *name = json_string(schema->classes[i]);

        prediction.classes[i] =
            prediction.json ? json_dumps(name, JSON_ENCODE_ANY) : sg_csv_quote(schema->classes[i]);
    }
    return sg_table_stream(prediction.table, schema, print_batch, &prediction);
}

SG_COMMAND(predict, SG_GROUP_MODELS, "Classify the rows of a table", run);
