/* Reads what a model file says around its trees. EINVAL means damage, and gets its remedy last. */
#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"
#include "compiler/read_names.h"
#include "compiler/read_trees.h"

/* Longer names of boosters and objectives are cut in messages. */
#define MAX_SHOWN_NAME 40
/* XGBoost's own margin of safety around logarithms. */
#define EPSILON 1e-6F

/* How base_score, which is on the scale of the predictions, becomes a margin. */
enum link {
    IDENTITY,
    LOGIT,
    LOGARITHM,
    GAPS /* each output after the first is the inverse softplus of its gap to the one before */
};

static const struct objective {
    const char *name;
    enum link link;
} objectives[] = {
    {"binary:logistic", LOGIT},
    {"reg:logistic", LOGIT},
    {"count:poisson", LOGARITHM},
    {"reg:gamma", LOGARITHM},
    {"reg:tweedie", LOGARITHM},
    {"survival:aft", LOGARITHM},
    {"survival:cox", LOGARITHM},
    {"reg:expectileerror", GAPS},
    {"binary:hinge", IDENTITY},
    {"binary:logitraw", IDENTITY},
    {"multi:softmax", IDENTITY},
    {"multi:softprob", IDENTITY},
    {"rank:map", IDENTITY},
    {"rank:ndcg", IDENTITY},
    {"rank:pairwise", IDENTITY},
    {"reg:absoluteerror", IDENTITY},
    {"reg:linear", IDENTITY},
    {"reg:pseudohubererror", IDENTITY},
    {"reg:quantileerror", IDENTITY},
    {"reg:squarederror", IDENTITY},
    {"reg:squaredlogerror", IDENTITY},
};

static int refuse_name(const char *what, const struct sg_value *name, const char *remedy)
{
    if (name->kind != SG_VALUE_STRING)
        return sg_fail(EINVAL, "the %s has no name", what);
    return sg_fail(ENOTSUP, "the %s '%.*s' is not supported; %s", what,
                   (int)(name->count < MAX_SHOWN_NAME ? name->count : MAX_SHOWN_NAME), name->data,
                   remedy);
}

static int read_shape(const struct sg_value *learner, struct sg_ensemble *ensemble)
{
    const struct sg_value *shape;
    uint32_t classes = 0, targets = 1;
    int result = sg_value_find(learner, "learner_model_param", &shape);

    result = result ?: sg_read_parameter(shape, "num_class", 0, SG_ENSEMBLE_MAX_OUTPUTS, &classes);
    if (!result && sg_value_has(shape, "num_target"))
        result = sg_read_parameter(shape, "num_target", 1, SG_ENSEMBLE_MAX_OUTPUTS, &targets);
    if (result)
        return result;
    if (classes > 1 && targets > 1)
        return sg_fail(EINVAL, "it has both several classes and several targets");
    ensemble->output_count = classes > 1 ? classes : targets;
    return sg_read_parameter(shape, "num_feature", 1, SG_ENSEMBLE_MAX_FEATURES,
                             &ensemble->feature_count);
}

/* Since 3.2, XGBoost keeps a probability away from 0 and 1 before it takes the logit. */
static bool clamps_probabilities(const struct sg_value *root)
{
    SG_AUTO(free) double *version = NULL;

    return !sg_read_column(root, "version", 3, &version) &&
           (version[0] > 3 || (version[0] == 3 && version[1] >= 2));
}

/* In float32, as XGBoost computes it: near 1, the logit depends on that rounding. */
static float to_margin(const float *scores, uint32_t index, enum link link, bool clamp)
{
    float score = scores[index];

    if (link == LOGIT) {
        if (clamp && score >= 0 && score <= 1)
            score = fminf(fmaxf(score, EPSILON), 1 - EPSILON);
        return -logf(1 / score - 1);
    }
    if (link == GAPS && index > 0) {
        float gap = fmaxf(score - scores[index - 1] - EPSILON, EPSILON);

        return gap + logf(-expm1f(-gap));
    }
    return link == LOGARITHM ? logf(score) : score;
}

/* One number, or since 3.1 a list in brackets, inside a string. Gives how many, or 0 if invalid. */
static uint32_t parse_base_scores(const struct sg_value *text, struct sg_ensemble *ensemble)
{
    if (text->kind != SG_VALUE_STRING)
        return 0;
    const char *at = text->data, *end = at + text->count;

    ensemble->listed_base_score = text->count >= 2 && *at == '[' && end[-1] == ']';
    at += ensemble->listed_base_score;
    end -= ensemble->listed_base_score;
    for (uint32_t count = 0; count < ensemble->output_count;) {
        double score;

        while (at < end && *at == ' ')
            at++;
        if (!sg_json_number(&at, end, &score))
            break;
        ensemble->base_margins[count++] = (float)score;
        if (at == end)
            return count;
        if (!ensemble->listed_base_score || *at++ != ',')
            break;
    }
    return 0;
}

static int read_base_margins(const struct sg_value *root, enum link link,
                             struct sg_ensemble *ensemble)
{
    const struct sg_value *text;
    int result = sg_value_find(root, "learner.learner_model_param.base_score", &text);

    if (result)
        return result;
    float *margins = ensemble->base_margins = sg_alloc(ensemble->output_count, sizeof(float));
    uint32_t count = parse_base_scores(text, ensemble);

    if (count != 1 && count != ensemble->output_count)
        return sg_fail(EINVAL, "'base_score' is not one number, or one an output");
    bool clamp = clamps_probabilities(root);

    for (uint32_t i = count; i < ensemble->output_count; i++)
        margins[i] = margins[0];
    for (uint32_t i = ensemble->output_count; i-- > 0;) {
        margins[i] = to_margin(margins, i, link, clamp);
        if (!isfinite(margins[i]))
            return sg_fail(EINVAL, "'base_score' is out of range for %s", ensemble->objective);
    }
    return 0;
}

/* libxgboost divides its results into rows by the objective's own count of classes. */
static int check_classes(const struct sg_value *root, const struct sg_ensemble *ensemble)
{
    uint32_t classes;

    if (strncmp(ensemble->objective, "multi:", strlen("multi:")) != 0)
        return 0;
    int result = sg_read_parameter(root, "learner.objective.softmax_multiclass_param.num_class", 1,
                                   SG_ENSEMBLE_MAX_OUTPUTS, &classes);

    if (!result && classes != ensemble->output_count)
        return sg_fail(EINVAL, "its two values of 'num_class' differ");
    return result;
}

static int read_objective(const struct sg_value *root, struct sg_ensemble *ensemble)
{
    const struct sg_value *name;
    int result = sg_value_find(root, "learner.objective.name", &name);

    if (result)
        return result;
    for (size_t i = 0; i < SG_COUNT(objectives); i++) {
        if (!sg_value_is(name, objectives[i].name))
            continue;
        ensemble->objective = objectives[i].name;
        return check_classes(root, ensemble)
                   ?: read_base_margins(root, objectives[i].link, ensemble);
    }
    return refuse_name("objective", name, "train with one of XGBoost's built-in objectives");
}

static int read_rounds(const struct sg_value *learner, const struct sg_value *model,
                       struct sg_ensemble *ensemble)
{
    const struct sg_value *parameters;
    uint32_t parallel = 1, best;
    int result = sg_value_find(model, "gbtree_model_param", &parameters);

    if (!result && sg_value_has(parameters, "num_parallel_tree"))
        result =
            sg_read_parameter(parameters, "num_parallel_tree", 1, SG_ENSEMBLE_MAX_TREES, &parallel);
    ensemble->trees_per_round = parallel * ensemble->output_count;
    /* Attributes are the user's own notes, so one that makes no sense is no damage. */
    if (!result &&
        !sg_read_parameter(learner, "attributes.best_iteration", 0, SG_ENSEMBLE_MAX_TREES, &best))
        ensemble->best_rounds = best + 1;
    return result;
}

/* `owner` is the object that holds DART's weights, if the model has any. */
static int read_tree_roles(const struct sg_value *model, const struct sg_value *owner,
                           struct sg_ensemble *ensemble)
{
    SG_AUTO(free) double *outputs = NULL, *weights = NULL;
    int result = sg_read_column(model, "tree_info", ensemble->tree_count, &outputs);

    if (!result && owner)
        result = sg_read_column(owner, "weight_drop", ensemble->tree_count, &weights);
    for (uint32_t i = 0; !result && i < ensemble->tree_count; i++) {
        if (!sg_is_index(outputs[i], ensemble->output_count))
            return sg_fail(EINVAL, "tree %u adds to a class that the model does not have", i);
        ensemble->trees[i].output = (uint32_t)outputs[i];
        ensemble->trees[i].weight = weights ? (float)weights[i] : 1;
        if (!isfinite(ensemble->trees[i].weight))
            return sg_fail(EINVAL, "tree %u's weight is not a finite number", i);
    }
    return result;
}

static int read_learner(const struct sg_value *root, struct sg_ensemble *ensemble)
{
    const struct sg_value *learner, *booster, *name, *model;
    int result = sg_value_find(root, "learner", &learner);

    result = result ?: sg_value_find(learner, "gradient_booster", &booster);
    result = result ?: sg_value_find(booster, "name", &name);
    if (result)
        return result;
    if (sg_value_is(name, "gblinear"))
        return refuse_name("linear booster", name, "train trees, with booster=gbtree");
    bool dart = sg_value_is(name, "dart");

    if (!dart && !sg_value_is(name, "gbtree"))
        return refuse_name("booster", name, "train with booster=gbtree or dart");
    result = sg_value_find(booster, dart ? "gbtree.model" : "model", &model);
    result = result ?: read_shape(learner, ensemble);
    result = result ?: read_objective(root, ensemble);
    result = result ?: sg_read_feature_names(learner, ensemble);
    result = result ?: read_rounds(learner, model, ensemble);
    result = result ?: sg_read_trees(model, ensemble);
    if (result)
        return result;
    sg_read_category_names(model, ensemble);

    /* The newest versions have no DART booster, and keep its weights beside the trees. */
    const struct sg_value *weights = dart ? booster : model;

    return read_tree_roles(model, dart || sg_value_has(model, "weight_drop") ? weights : NULL,
                           ensemble);
}

int sg_ensemble_parse(const void *data, size_t size, struct sg_ensemble **out)
{
    SG_AUTO(sg_ensemble) struct sg_ensemble *ensemble = sg_alloc(1, sizeof(*ensemble));
    SG_AUTO(free) struct sg_value *root = NULL;

    if (size > SG_ENSEMBLE_MAX_BYTES)
        return sg_fail(EFBIG, "the model is larger than the limit of %u MiB; use a smaller one",
                       SG_ENSEMBLE_MAX_BYTES >> 20);
    int result = sg_document_parse(data, size, &root) ?: read_learner(root, ensemble);

    if (result == -EINVAL) {
        SG_AUTO(free) char *cause = sg_format("%s", sg_error_message());

        return sg_fail(EINVAL,
                       "not a valid XGBoost model: %s; save it again with "
                       "save_model(\"model.json\")",
                       cause);
    }
    if (!result)
        *out = SG_TAKE(ensemble);
    return result;
}

int sg_ensemble_read(const char *path, struct sg_ensemble **out)
{
    SG_AUTO(sg_bytes) struct sg_bytes file = {0};
    struct stat status;
    bool regular = !stat(path, &status) && S_ISREG(status.st_mode);
    int result =
        sg_file_read(path, regular ? SG_ENSEMBLE_MAX_BYTES : SG_ENSEMBLE_MAX_PIPED_BYTES, &file);

    if (result)
        return result;
    result = sg_ensemble_parse(file.data, file.size, out);
    return result ? sg_fail_in(result, "%s", path) : 0;
}
